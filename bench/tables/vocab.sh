# vocab_probe against llama-tokenize, and its time on one long word.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

vocabulary_of() { echo "$root/../shared/data/vocab/ggml-vocab-$1.gguf"; }

# Usage of both: VOCABULARY TEXT_FILE
our_tokenize() {
    "$bin/vocab_probe" "$(vocabulary_of "$1")" --encode-file "$2" --ids
}
peer_tokenize() {
    "$cache/peer/bin/llama-tokenize" -m "$(vocabulary_of "$1")" -f "$2" --ids --no-escape --log-disable
}

# Equal parts of a manual, a dictionary and quotations. Nothing is repeated, which would flatter our memory of words.
write_english() {
    install_packages dict-gcide fortunes python3.11-doc >&2
    head -c 666667 <(cat /usr/share/doc/python3.11/html/_sources/{faq,howto,tutorial}/*.txt)
    head -c 666667 <(zcat /usr/share/dictd/gcide.dict.dz)
    head -c 666666 <(cat /usr/share/games/fortunes/{cookie,literature,people,politics,science,wisdom,work})
}

vocab_table() {
    local english=$in_memory/english.txt name letters
    [[ -d $cache/peer ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    write_english >"$english"

    heading "Tokenizing" \
        "$(stat -c %s "$english") bytes of English, whole commands on one thread. The ids are equal." \
        Vocabulary "vocab_probe, s" "llama-tokenize, s" Ratio
    for name in gpt-2 starcoder deepseek-coder llama-spm bert-bge; do
        cmp <(our_tokenize "$name" "$english") <(peer_tokenize "$name" "$english") || fail "$name: the ids differ"
        race "$name" 3 our_tokenize "$name" "$english" -- peer_tokenize "$name" "$english"
    done

    echo
    heading "One long word" "Linear time gives a ratio of 10, or less for the cost of starting." \
        "Vocabulary, letters" "1 MB, s" "10 MB, s" Ratio
    for letters in a a-z; do
        awk -v kinds="$([[ $letters == a ]] && echo 1 || echo 26)" \
            'BEGIN { srand(1); for (i = 0; i < 1e7; ++i) printf "%c", 97 + int(rand() * kinds) }' >"$in_memory/long"
        head -c 1000000 "$in_memory/long" >"$in_memory/short"
        for name in gpt-2 llama-spm bert-bge; do
            race "$name, $letters" 3 our_tokenize "$name" "$in_memory/short" -- our_tokenize "$name" "$in_memory/long"
        done
    done
}
