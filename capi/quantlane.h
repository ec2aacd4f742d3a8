/* quantlane's C interface: block types by their GGUF id, products of TQ{K}P rows, and a GGUF reader.
 *
 * Every function may run on many threads at once, and none starts a thread. Blocks need no alignment. Results have
 * the same bits on every CPU.
 */
#ifndef QUANTLANE_H
#define QUANTLANE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(quantlane_EXPORTS)
#define QUANTLANE_API __declspec(dllexport)
#elif defined(__GNUC__)
#define QUANTLANE_API __attribute__((visibility("default")))
#else
#define QUANTLANE_API
#endif

/* A type is its GGUF id. 42 and 43 mean TQ2P and TQ3P. Add QUANTLANE_UPSTREAM for ggml's Q2_0 and F8_E4M3. */
typedef uint32_t quantlane_type;

enum {
    QUANTLANE_F32 = 0,
    QUANTLANE_F16 = 1,
    QUANTLANE_Q8_0 = 8,
    QUANTLANE_Q8_K = 15,
    QUANTLANE_TQ2P = 42,
    QUANTLANE_TQ3P = 43,
    QUANTLANE_TQ1P = 44,
    QUANTLANE_TQ4P = 45,
    QUANTLANE_UPSTREAM = 0x10000
};

typedef enum quantlane_status {
    QUANTLANE_OK = 0,
    QUANTLANE_BAD_ARGUMENT = 1, /* A null pointer, a type that the call does not take, or part of a block. */
    QUANTLANE_BAD_VALUE = 2,    /* A number is not finite, or is too large for the type. */
    QUANTLANE_BAD_FILE = 3,
    QUANTLANE_NO_MEMORY = 4,
    QUANTLANE_GPU_FAILED = 5
} quantlane_status;

/* The cause of this thread's last failure. It lasts until the next one. */
QUANTLANE_API const char* quantlane_last_error(void);

/* ---- Types. For an unknown one, these give NULL or 0. */

QUANTLANE_API const char* quantlane_type_name(quantlane_type type);
QUANTLANE_API size_t quantlane_block_values(quantlane_type type);

/* Also 0 if `length` is not a whole number of blocks. */
QUANTLANE_API size_t quantlane_row_bytes(quantlane_type type, size_t length);

/* ---- Floats to blocks and back. */

/* Encodes `rows` rows of `length` values, and checks them by decoding. `importance` is NULL, or `length` finite
 * numbers of at least zero. QUANTLANE_Q8_K is plainly rounded, and has ggml's sums. */
QUANTLANE_API quantlane_status quantlane_encode(quantlane_type type, const float* values, size_t rows, size_t length,
                                                const float* importance, void* blocks);

QUANTLANE_API quantlane_status quantlane_decode(quantlane_type type, const void* blocks, size_t count, float* values);

/* ---- Products of TQ{K}P weights with QUANTLANE_Q8_K or QUANTLANE_Q8_0 activations. */

QUANTLANE_API quantlane_status quantlane_dot(quantlane_type weight_type, const void* weights,
                                             quantlane_type activation_type, const void* activations, size_t length,
                                             float* result);

/* results[v * rows + r] is the dot product of row r and vector v. This is faster than a call for each row. To use
 * several threads, give each a range of rows. */
QUANTLANE_API quantlane_status quantlane_multiply(quantlane_type weight_type, const void* weights, size_t rows,
                                                  quantlane_type activation_type, const void* activations,
                                                  size_t vectors, size_t length, float* results);

/* ---- The same product on a CUDA GPU, in F16 through cuBLAS. Its bits differ from the CPU's. */

/* Packed weights in a GPU's memory. One thread uses it at a time, and keeps its own current CUDA device. */
typedef struct quantlane_gpu_matrix quantlane_gpu_matrix;

QUANTLANE_API quantlane_status quantlane_gpu_upload(int device, quantlane_type type, const void* weights, size_t rows,
                                                    size_t length, quantlane_gpu_matrix** matrix);

QUANTLANE_API quantlane_status quantlane_gpu_multiply(quantlane_gpu_matrix* matrix, quantlane_type activation_type,
                                                      const void* activations, size_t vectors, float* results);

QUANTLANE_API void quantlane_gpu_free(quantlane_gpu_matrix* matrix);

/* ---- GGUF files. */

typedef struct quantlane_file quantlane_file;

typedef struct quantlane_tensor {
    const char* name; /* It lasts until the file is closed. */
    quantlane_type type;
    uint64_t length; /* Of a row. */
    uint64_t rows;   /* The product of the other dimensions. */
    uint64_t bytes;
} quantlane_tensor;

/* `path` is UTF-8. Any shard of a split model opens the whole model. */
QUANTLANE_API quantlane_status quantlane_open(const char* path, quantlane_file** file);
QUANTLANE_API void quantlane_close(quantlane_file* file);

QUANTLANE_API size_t quantlane_tensor_count(const quantlane_file* file);
QUANTLANE_API quantlane_status quantlane_tensor_at(const quantlane_file* file, size_t index, quantlane_tensor* tensor);

/* Reads the blocks of `rows` rows, from row `first_row` on. */
QUANTLANE_API quantlane_status quantlane_read_rows(const quantlane_file* file, size_t index, uint64_t first_row,
                                                   size_t rows, void* blocks);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
