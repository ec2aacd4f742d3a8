# Turns the lines of `measure` in quality.sh into table rows.
{
    model = $1; preset = $2; weighted = $3 == "yes"; ratio = $6 / $9
    printf "| %s %s%s | %.1f | %.1f | %.2f | %.2f | %.5f | %.5f | %.3f |\n",
        model, preset, weighted ? "" : ", no imatrix", $4 / 1e6, $7 / 1e6, $5, $8, $6, $9, ratio

    # By the preset's name: in a small model, the embedding makes every file's bits per weight much higher.
    if (weighted && preset ~ /Q[1-4]/) {
        log_ratios += log(ratio)
        ++count
    }
}

END {
    if (count) {
        printf "\nGeometric mean of the KL ratio, for presets under 5 bits with an imatrix: **%.3f**\n",
            exp(log_ratios / count)
    }
}
