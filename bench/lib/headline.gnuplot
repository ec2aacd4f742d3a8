# The README's chart, from the GPT-2 rows of the quality table in docs/benchmarks.md.
# Usage: gnuplot -c bench/lib/headline.gnuplot docs/benchmarks.md >docs/headline.svg
set terminal svg size 900, 400 font "sans,13" background "white" noenhanced

# Columns: preset, MB twice, seconds twice, KL divergence twice. Ours come first.
rows = sprintf("< sed -nE 's/^[|] gpt2 ([A-Z0-9_]+) [|]/\\1/p' '%s' | tr -d '|' | sort -n -k 2", ARG1)
ours = "#0060c0"
peer = "#888888"

set multiplot layout 1, 2 title "GPT-2 with an imatrix, on two cores, one run each. Both tools write files of the same size."
set border 3 linecolor "#555555"
set tics nomirror scale 0
set grid xtics linetype 1 linecolor "#e4e4e4"
stats rows using 2 nooutput
set logscale x
set yrange [STATS_records - 0.4:-0.6]

pair = "rows using peer_column:0:(column(our_column) - column(peer_column)):(0):ytic(1) \
        with vectors nohead linewidth 2 linecolor '#cccccc' notitle, \
    rows using peer_column:0 with points pointtype 7 linecolor rgb peer title 'llama-quantize', \
    rows using our_column:0 with points pointtype 7 linecolor rgb ours title 'quantlane'"

our_column = 4
peer_column = 5
set xlabel "Seconds for the whole command"
set xrange [0.1:100]
unset key
plot @pair

our_column = 6
peer_column = 7
set xlabel "KL divergence from F16 (less is better)"
set xrange [0.003:6]
set key top left reverse Left samplen 1 box opaque height 0.5
plot @pair
unset multiplot
