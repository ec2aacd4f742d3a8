/* Opens a TQ{K}P file and multiplies one tensor by a vector.
 * Usage: multiply_sample model-TQ3P.gguf blk.0.ffn_down.weight
 */
#include <quantlane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(quantlane_status status) {
    if (status != QUANTLANE_OK) {
        fprintf(stderr, "error: %s\n", quantlane_last_error());
        exit(1);
    }
}

int main(int argc, char** argv) {
    if (argc != 3) {
        fputs("usage: multiply_sample FILE TENSOR\n", stderr);
        return 2;
    }
    quantlane_file* file = NULL;
    check(quantlane_open(argv[1], &file));

    quantlane_tensor tensor;
    size_t index = 0;
    for (;; ++index) {
        if (index == quantlane_tensor_count(file)) {
            fprintf(stderr, "error: %s has no tensor %s; gguf-inspect --tensors lists them\n", argv[1], argv[2]);
            exit(1);
        }
        check(quantlane_tensor_at(file, index, &tensor));
        if (strcmp(tensor.name, argv[2]) == 0) {
            break;
        }
    }

    /* The library refuses a null pointer, so a failed allocation ends in check(). */
    const quantlane_type activation_type = tensor.length % 256 == 0 ? QUANTLANE_Q8_K : QUANTLANE_Q8_0;
    void* weights = malloc(tensor.bytes);
    void* activations = malloc(quantlane_row_bytes(activation_type, tensor.length));
    float* vector = malloc(tensor.length * sizeof(float));
    float* results = malloc(tensor.rows * sizeof(float));
    for (size_t i = 0; vector != NULL && i < tensor.length; ++i) {
        vector[i] = i % 2 == 0 ? 1 : -1;
    }

    check(quantlane_read_rows(file, index, 0, tensor.rows, weights));
    check(quantlane_encode(activation_type, vector, 1, tensor.length, NULL, activations));
    check(
        quantlane_multiply(tensor.type, weights, tensor.rows, activation_type, activations, 1, tensor.length, results));
    printf("%s, %zu rows times (1, -1, 1, ...):", quantlane_type_name(tensor.type), (size_t)tensor.rows);
    for (size_t row = 0; row < tensor.rows && row < 4; ++row) {
        printf(" %.4f", results[row]);
    }
    puts(tensor.rows > 4 ? " ..." : "");

    free(results);
    free(vector);
    free(activations);
    free(weights);
    quantlane_close(file);
    return 0;
}
