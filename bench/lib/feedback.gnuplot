# KL divergence against size, a panel for each model. Usage: gnuplot -c feedback.gnuplot RESULTS MODELS
set terminal svg size 420 * words(ARG2), 460 font "sans,12" background "white" noenhanced
set multiplot layout 1, words(ARG2)
set xlabel "File size, MB"
set ylabel "Mean KL divergence from F16"
set logscale y
set grid
set key below font ",10"
set offsets graph 0.05, graph 0.05

methods = "peer imatrix imatrix-budget feedback budget"
titles = "llama.cpp imatrix 'imatrix, budget' feedback 'feedback, budget'"
colours = "#777777 #e08000 #e08000 #0060c0 #0060c0"
marks = "6 6 7 6 7"
dashes = "2 2 1 2 1"
rows(model, i) = sprintf("< grep '^%s [^ ]* %s ' '%s' | sort -n -k 4", model, word(methods, i), ARG1)

do for [model in ARG2] {
    set title model
    plot for [i = 1:words(methods)] rows(model, i) using ($4 / 1e6):6 with linespoints pointtype int(word(marks, i)) \
        dashtype int(word(dashes, i)) linecolor rgb word(colours, i) title word(titles, i)
}
unset multiplot
