# vocab_probe against llama-tokenize, and its time on one long word.
# shellcheck shell=bash disable=SC2154 # bench/run sources these files together.

vocabularies=$root/../shared/data/vocab/ggml-vocab

# Usage of both: VOCABULARY TEXT_FILE [THREADS]
our_tokenize() {
    OMP_NUM_THREADS=${3:-$threads} "$bin/vocab_probe" "$vocabularies-$1.gguf" --encode-file "$2" --ids
}
peer_tokenize() {
    "$cache/peer/bin/llama-tokenize" -m "$vocabularies-$1.gguf" -f "$2" --ids --no-escape --log-disable
}

# A manual, a dictionary and quotations. Nothing is repeated, which would flatter our memory of words.
raw_english() {
    head -c 666667 <(cat /usr/share/doc/python3.11/html/_sources/{faq,howto,tutorial}/*.txt)
    head -c 666667 <(zcat "$cache/gcide.dict.dz")
    head -c 666666 <(cat /usr/share/games/fortunes/{cookie,literature,people,politics,science,wisdom,work})
}

# The same sources, as shuffled paragraphs without markup.
plain_english() {
    local paragraphs=(mawk -v RS= -f "$root/scripts/lib/prose.awk")
    head -c 2000000 <({
        "${paragraphs[@]}" /usr/share/doc/python3.11/html/_sources/{faq,howto,library}/*.txt
        "${paragraphs[@]}" RS='\n%\n' /usr/share/games/fortunes/*.u8
        zcat "$cache/gcide.dict.dz" | "${paragraphs[@]}"
    } | sort | cut -d ' ' -f 2-)
}

vocab_table() {
    local kind text name letters
    [[ -d $cache/peer ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    QUANTLANE_CACHE=$cache "$root/scripts/fetch" dictionary >&2
    install_packages fortunes mawk python3.11-doc >&2

    heading "Tokenizing" "2 MB of English, whole commands, equal ids. Our BPE has $threads threads; the rest has one." \
        "Vocabulary, text" "vocab_probe, s" "llama-tokenize, s" Speed-up
    for kind in plain raw; do
        text=$in_memory/$kind.txt
        "${kind}_english" >"$text"
        (($(stat -c %s "$text") == 2000000)) || fail "the $kind text is too short"
        for name in gpt-2 starcoder deepseek-coder llama-spm; do
            cmp <(our_tokenize "$name" "$text") <(peer_tokenize "$name" "$text") || fail "$name: the ids differ"
            race "$name, $kind" 3 our_tokenize "$name" "$text" -- peer_tokenize "$name" "$text"
        done
        race "gpt-2, $kind, one thread" 3 our_tokenize gpt-2 "$text" 1 -- peer_tokenize gpt-2 "$text"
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
