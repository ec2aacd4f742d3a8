# Every program and C call beside its peer or its floor, on inputs of many shapes.
# shellcheck shell=bash disable=SC2154,SC2317 # bench/run sources these files together, and versus calls functions.

# shellcheck source=bench/lib/versus.sh
source "$root/bench/lib/versus.sh"

declare -A wide_titles=([small]="5 MB" [large]="10 GB" [experts]="512 experts" [tensors]="20,000 tensors")

# Usage: write_shape SHAPE FILE
write_shape() {
    case $1 in
        small) "$bin/make_sample" "$2" --layers 3 --width 256 --vocabulary 256 ;;
        large) "$bin/make_sample" "$2" --layers 22 --width 4096 --vocabulary 50000 ;;
        *) "$cache/python-gguf/bin/python" "$root/bench/lib/odd_models.py" "$1" "$2" ;;
    esac
}

# Usage: quantize_row JOB INPUT PRESET [OUR_OPTION...]. The peer reads $peer_input, if that is set.
quantize_row() {
    local output=$in_memory/output.gguf
    versus_row "$1" llama-quantize peer \
        "$bin/quantize" "$2" -o "$output" --type "$3" --allow-requantize --threads "$threads" "${@:4}" -- \
        peer llama-quantize --allow-requantize "${peer_input:-$2}" "$output" "$3" "$threads"
}

# Usage: copy_start BYTES FILE COPY
copy_start() {
    dd if="$2" of="$3" bs=128K count="$1" iflag=count_bytes status=none
}

# Usage: shape_rows SHAPE
shape_rows() {
    local model=$in_memory/model.gguf quant=$in_memory/quant.gguf output=$in_memory/output bytes
    local inspect=$bin/gguf-inspect edit=$bin/gguf-edit dump=$cache/python-gguf/bin/gguf-dump shards split
    write_shape "$1" "$model"
    quantize_row "To Q4_K_M" "$model" Q4_K_M
    quantize_row "To Q8_0" "$model" Q8_0
    versus_row "To 4.8 bits" "llama-quantize, Q4_K_M" peer \
        "$bin/quantize" "$model" -o "$output.gguf" --target-bpw 4.8 --threads "$threads" -- \
        peer_quantize "$model" "$output.gguf" Q4_K_M "$threads"
    our_quantize "$model" "$quant" Q4_K_M "$threads"

    versus_row "Summary" gguf-dump peer "$inspect" "$model" -- "$dump" "$model"
    versus_row "Tensors and keys as JSON" gguf-dump peer "$inspect" "$model" --tensors --metadata --json -- \
        "$dump" "$model" --json
    versus_row memory gguf-dump peer "$inspect" memory "$model" -- "$dump" "$model"
    versus_row hash llama-gguf-hash peer "$inspect" hash "$model" -- peer llama-gguf-hash "$model"
    versus_row check cat floor "$inspect" check "$model" -- cat "$model"
    versus_row "check, quant" cat floor "$inspect" check "$quant" -- cat "$quant"
    versus_row compare cat floor "$inspect" compare "$model" "$quant" -- cat "$model" "$quant"
    bytes=$("$inspect" "$model" --tensors token_embd --json |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["tensors"][0]["bytes"])')
    versus_row tensor dd yardstick "$inspect" tensor "$model" token_embd.weight -- copy_start "$bytes" "$model" /dev/null
    versus_row "tensor --npy" dd yardstick "$inspect" tensor "$model" token_embd.weight --npy "$output.npy" -- \
        copy_start $((2 * bytes)) "$model" "$output"
    rm "$model"

    # In a virtual machine, fresh pages make every other large copy several times slower, whichever program makes it.
    local fewest=5 statistic=least
    versus_row "Copy, quant" cp floor "$bin/quantize" "$quant" "$output.gguf" COPY "$threads" -- cp "$quant" "$output"
    versus_row "Set a key, quant" cp floor "$edit" "$quant" -o "$output.gguf" --set general.name:string=new -- \
        cp "$quant" "$output"
    split=(--split-max-size "$(($(stat -c %s "$quant") / 3000000 + 1))M")
    versus_row "Split, quant" llama-gguf-split peer "$edit" "$quant" -o "$output" "${split[@]}" -- \
        peer llama-gguf-split "${split[@]}" "$quant" "$output"
    "$edit" "$quant" -o "$in_memory/shard" "${split[@]}" >/dev/null
    shards=("$in_memory"/shard-*)
    versus_row "Merge, quant" llama-gguf-split peer "$edit" "${shards[0]}" --merge -o "$output.gguf" -- \
        peer llama-gguf-split --merge "${shards[0]}" "$output.gguf"
    rm "$quant" "${shards[@]}"
}

wide_shapes() {
    local shape titles=() cells=()
    for shape in ${SHAPES:-small large experts tensors}; do
        titles+=("${wide_titles[$shape]}")
        shape_rows "$shape" >"$in_memory/rows"
        cut -d '|' -f 4 "$in_memory/rows" >"$in_memory/cells-$shape"
        cells+=("$in_memory/cells-$shape")
    done
    heading "Sizes and shapes" \
        "F16 models in memory. The quant is the model in Q4_K_M. The last four rows are the fastest of five runs or more." \
        Job Beside "${titles[@]}"
    cut -d '|' -f -3 "$in_memory/rows" | paste -d '|' - "${cells[@]}" /dev/null
}

wide_sources() {
    local folder=$cache/models/SmolLM2-135M-Instruct type pair
    heading Sources "SmolLM2 135M in memory. llama-quantize cannot read a checkpoint, so there it starts from BF16." \
        Job Beside Seconds
    for type in BF16 Q8_0 Q4_K_M; do
        our_quantize "$folder" "$in_memory/$type.gguf" "$type" "$threads"
    done
    cp -rL "$folder" "$in_memory/checkpoint"
    quantize_row "BF16 to Q4_K_M" "$in_memory/BF16.gguf" Q4_K_M
    quantize_row "BF16 to Q4_K_M, AVX2 alone" "$in_memory/BF16.gguf" Q4_K_M --backend avx2
    quantize_row "BF16 to Q4_1, AVX2 alone" "$in_memory/BF16.gguf" Q4_1 --backend avx2
    quantize_row "BF16 to F16" "$in_memory/BF16.gguf" F16
    quantize_row "Q8_0 to Q4_K_M" "$in_memory/Q8_0.gguf" Q4_K_M
    quantize_row "Q4_K_M to F16" "$in_memory/Q4_K_M.gguf" F16
    peer_input=$in_memory/BF16.gguf quantize_row "Checkpoint to Q4_K_M" "$in_memory/checkpoint" Q4_K_M
    versus_row "Checkpoint to BF16" cp floor our_quantize "$in_memory/checkpoint" "$in_memory/output.gguf" BF16 \
        "$threads" -- cp "$in_memory/BF16.gguf" "$in_memory/output"
    versus_row "check Q4_K_M" cat floor "$bin/gguf-inspect" check "$in_memory/Q4_K_M.gguf" -- cat "$in_memory/Q4_K_M.gguf"
    for type in BF16 Q8_0; do
        pair=("$in_memory"/{"$type",Q4_K_M}.gguf)
        versus_row "compare $type with Q4_K_M" cat floor "$bin/gguf-inspect" compare "${pair[@]}" -- cat "${pair[@]}"
    done
    rm -r "$in_memory"/{checkpoint,*.gguf}
}

# Usage: peer_batch INPUT IMATRIX PRESET...
peer_batch() {
    local preset
    for preset in "${@:3}"; do
        peer_quantize "$1" "$in_memory/output-$preset.gguf" "$preset" "$threads" "$2"
    done
}

wide_options() {
    local model=$in_memory/model.gguf imatrix=$in_memory/imatrix.gguf
    local ours=("$bin/quantize" "$model" --imatrix "$imatrix" --threads "$threads")
    heading "With an imatrix" "A generated model of 29 M weights, in memory." Job Beside Seconds
    "$bin/make_sample" "$model" --layers 2 --width 1024 --vocabulary 2048 --imatrix "$imatrix"
    versus_row IQ4_XS llama-quantize peer "${ours[@]}" --type IQ4_XS -o "$in_memory/output.gguf" -- \
        peer_batch "$model" "$imatrix" IQ4_XS
    versus_row "A batch of three" "llama-quantize, three times" peer \
        "${ours[@]}" --type Q3_K_M,Q4_K_M,Q6_K --out-dir "$in_memory/output" -- \
        peer_batch "$model" "$imatrix" Q3_K_M Q4_K_M Q6_K
    versus_row "A budget of 4.8 bits" "llama-quantize, Q4_K_M" peer \
        "${ours[@]}" --target-bpw 4.8 -o "$in_memory/output.gguf" -- peer_batch "$model" "$imatrix" Q4_K_M
    rm "$model" "$imatrix"
}

forget_cached_pages() {
    local file
    for file in "$on_disk"/*.gguf; do
        dd if="$file" iflag=nocache count=0 status=none
    done
}

# Reads INPUT while it copies LIKE, a file in memory, to the disk. Usage: read_and_write INPUT LIKE
read_and_write() {
    cat "$1" &
    dd if="$2" of="$on_disk/output" bs=1M conv=fsync status=none
    wait
}

wide_disk() {
    local model=$on_disk/model.gguf quant=$on_disk/quant.gguf output=$on_disk/output.gguf
    # In a virtual machine, many cold reads take three times as long as the rest, whichever program makes them.
    local before_each=forget_cached_pages fewest=5 statistic=least
    heading "A cold disk" "A model of 2 GB that is not in the page cache. Every output is synced. The fastest of five runs." \
        Job Beside Seconds
    "$bin/make_sample" "$model" --layers 16 --width 2048 --vocabulary 64000
    our_quantize "$model" "$quant" Q4_K_M "$threads"
    cp "$quant" "$in_memory/like"
    versus_row "To Q4_K_M" "cat and dd" yardstick our_quantize "$model" "$output" Q4_K_M "$threads" -- \
        read_and_write "$model" "$in_memory/like"
    versus_row "Set a key, quant" "cat and dd" floor "$bin/gguf-edit" "$quant" -o "$output" --set general.name=new -- \
        read_and_write "$quant" "$in_memory/like"
    versus_row check cat floor "$bin/gguf-inspect" check "$model" -- cat "$model"
    versus_row hash cat floor "$bin/gguf-inspect" hash "$model" -- cat "$model"
    versus_row compare cat floor "$bin/gguf-inspect" compare "$model" "$quant" -- cat "$model" "$quant"
    rm "$model" "$quant" "$in_memory/like"
}

wide_text() {
    local model=$in_memory/model.gguf text=$cache/text/scoring.txt option
    local chunks=(--chunks 2 --threads "$threads") tokenize=(peer llama-tokenize -m "$in_memory/model.gguf" --ids)
    heading Text "SmolLM2 135M in F16. Beside the vocabulary's reports, llama-tokenize only loads it." Job Beside Seconds
    our_quantize "$cache/models/SmolLM2-135M-Instruct" "$model" F16 "$threads"
    versus_row "gguf-eval, 2 chunks" llama-perplexity peer "$bin/gguf-eval" "$model" --text "$text" "${chunks[@]}" -- \
        peer llama-perplexity -m "$model" -f "$text" -c 512 "${chunks[@]}"
    versus_row "Calibration, 2 chunks" llama-imatrix peer \
        "$bin/quantize" "$model" --calibrate "$text" "${chunks[@]}" --save-imatrix "$in_memory/output.gguf" -- \
        peer llama-imatrix -m "$model" -f "$text" -c 512 "${chunks[@]}" --no-ppl -o "$in_memory/output.gguf"
    versus_row "vocab_probe --encode-file" llama-tokenize peer "$bin/vocab_probe" "$model" --encode-file "$text" --ids -- \
        "${tokenize[@]}" -f "$text"
    for option in 0-49151 --dump --find=ing --check --compare="$model"; do
        versus_row "vocab_probe ${option%=*}" llama-tokenize peer "$bin/vocab_probe" "$model" "$option" -- \
            "${tokenize[@]}" -p a
    done
    rm "$model"
}

wide_calls() {
    heading "C calls" "One thread, on 2,048 rows of 4,096 weights. Here the times are microseconds a call." \
        Call Beside Microseconds
    write_shape experts "$in_memory/model.gguf"
    "$bin/bench_calls" "$cache/peer" "$in_memory/model.gguf"
    rm "$in_memory/model.gguf"
}

wide_serial() {
    local shape model=$in_memory/model.gguf output=$in_memory/output.gguf shares
    heading "The serial share" "Of making Q4_K_M in memory on one thread: the time outside parallel regions, and in writes." \
        Model Outside Writing
    for shape in ${SHAPES:-small large experts tensors}; do
        write_shape "$shape" "$model"
        shares=$(LD_PRELOAD=$bin/libbench_serial.so "$bin/quantize" "$model" -o "$output" --type Q4_K_M --threads 1 --quiet)
        row "${wide_titles[$shape]}" "$shares"
        rm "$model" "$output"
    done
}

wide_table() {
    local part
    export OMP_NUM_THREADS=$threads
    [[ -d $cache/python-gguf && -d $cache/models/SmolLM2-135M-Instruct ]] || QUANTLANE_CACHE=$cache "$root/scripts/fetch" >&2
    for part in ${PARTS:-shapes sources options disk text calls serial}; do
        "wide_$part"
        echo
    done
}
