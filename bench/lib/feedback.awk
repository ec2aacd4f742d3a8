# Turns the lines of `result_line` in feedback.sh into table rows. Each peer's line comes before ours.
$3 == "peer" {
    key = $1 " " $2
    if (!(key in unseen)) {
        keys[++count] = key
    }
    bytes[key] = $4; seconds[key] = $5; unseen[key] = $6; other[key] = $7
    next
}

{
    key = $1 " " $2
    cell[key, $3] = sprintf("%.2f (%.2f)", $6 / unseen[key], $7 / other[key])
    time[key, $3] = sprintf("%.0f", $5)
    if ($3 == "feedback") {
        if (!presets[$1]++) {
            models[++model_count] = $1
        }
        log_ratios[$1] += log($6 / unseen[key])
    }
}

END {
    for (i = 1; i <= count; ++i) {
        key = keys[i]
        printf "| %s | %.1f | %.4f | %s | %s | %s | %s |\n", key, bytes[key] / 1e6, unseen[key],
            cell[key, "imatrix"], cell[key, "imatrix-budget"], cell[key, "feedback"], cell[key, "budget"]
    }
    for (i = 1; i <= model_count; ++i) {
        printf "\nGeometric mean of feedback's shares on %s: **%.2f**\n", models[i], exp(log_ratios[models[i]] / presets[models[i]])
    }
    printf "\n| CPU seconds from text to file | llama.cpp | Feedback | Feedback, budget |\n|---|---:|---:|---:|\n"
    for (i = 1; i <= count; ++i) {
        printf "| %s | %.0f | %s | %s |\n", keys[i], seconds[keys[i]], time[keys[i], "feedback"], time[keys[i], "budget"]
    }
}
