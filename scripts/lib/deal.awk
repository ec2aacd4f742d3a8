# Deals passages, one a line, to the files `first` and `second` until both hold `bytes`.
# A passage that shares a run of eight words with an earlier one is dropped, so the files have no text in common.

function is_new(text,    words, count, runs, run, i, j) {
    count = split(tolower(text), words, /[^a-z]+/)
    for (i = 1; i + 7 <= count; i++) {
        run = ""
        for (j = i; j <= i + 7; j++) run = run " " words[j]
        if (run in seen) return 0
        runs[run]
    }
    for (run in runs) seen[run]
    return 1
}

NF {
    file = NR % 2 ? first : second
    if (written[file] >= bytes || !is_new($0)) next
    print $0 "\n" > file
    written[file] += length($0) + 2
}

END {
    if (written[first] < bytes || written[second] < bytes) {
        print "error: the packages hold too little prose; check that dpkg does not exclude /usr/share/doc" > "/dev/stderr"
        exit 1
    }
}
