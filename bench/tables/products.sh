# Products of TQ{K}P rows, beside the speed of memory and Eigen's F32 product.
# shellcheck shell=bash disable=SC2154 # bench/run sources this file after bench/lib/common.sh.

products_table() {
    heading "Products" \
        "131,072 random rows of 4,096 weights, threads: $threads. Reading is the fastest of six plain passes over the same bytes." \
        Types Vectors "Back end" "GB/s" "Reading, GB/s" Share "Times Eigen's F32"
    OMP_PROC_BIND=true "$bin/bench_products" "$threads"
}
