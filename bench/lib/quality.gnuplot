# KL divergence against size, a panel for each model. Usage: gnuplot -c quality.gnuplot RESULTS MODELS
set terminal svg size 480 * words(ARG2), 440 font "sans,12" background "white" noenhanced
set multiplot layout 1, words(ARG2)
set xlabel "File size, MB"
set ylabel "Mean KL divergence from F16"
set logscale y
set grid
set offsets graph 0.12, graph 0.05

do for [model in ARG2] {
    rows = sprintf("< grep '^%s [^ ]* yes ' '%s' | sort -n -k 4", model, ARG1)
    set title model . ", with an imatrix"
    plot rows using ($7 / 1e6):9 with linespoints pointtype 6 dashtype 2 linecolor "#777777" title "llama.cpp", \
         rows using ($4 / 1e6):6 with linespoints pointtype 7 pointsize 0.7 linecolor "#0060c0" title "quantlane", \
         rows using ($4 / 1e6):6:2 with labels right offset -0.5, -0.4 font ",9" notitle
}
unset multiplot
