// Has llama.cpp build models from metadata alone, and log the caches that it sets aside for a context.
// memory_test.cpp compiles it, because llama.h comes with the peer.
// Usage: cache_probe CONTEXT SEQUENCES MICRO_BATCH KEY_TYPE_ID VALUE_TYPE_ID FULL_WINDOWS FILE...
// The log of FILE goes to FILE.log, and ends in "complete" if llama.cpp took the model.
#include <gguf.h>
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// The graph comes after the caches. It would need sizes that agree in many more ways, so the process ends there.
static void print_until_graph(enum ggml_log_level level, const char* text, void* unused) {
    const bool is_complete = strstr(text, "enumerating backends") != NULL;
    fputs(is_complete ? "complete" : text, stderr);
    if (is_complete) {
        fflush(stderr);
        _exit(0);
    }
}

static void leave_unfilled(struct ggml_tensor* tensor, void* unused) {}

static void probe(const char* file, struct llama_context_params context) {
    char log[4096];
    snprintf(log, sizeof log, "%s.log", file);
    struct gguf_context* metadata = gguf_init_from_file(file, (struct gguf_init_params){.no_alloc = true});
    if (freopen(log, "w", stderr) == NULL || metadata == NULL) {
        return;
    }
    llama_log_set(print_until_graph, NULL);
    struct llama_model_params loading = llama_model_default_params();
    loading.no_alloc = true;
    llama_init_from_model(llama_model_init_from_user(metadata, leave_unfilled, NULL, loading), context);
    fflush(stderr);
}

int main(int argc, char** argv) {
    if (argc < 8) {
        return 2;
    }
    struct llama_context_params context = llama_context_default_params();
    context.n_ctx = atoi(argv[1]);
    context.n_seq_max = atoi(argv[2]);
    context.n_ubatch = atoi(argv[3]);
    context.type_k = atoi(argv[4]);
    context.type_v = atoi(argv[5]);
    context.swa_full = atoi(argv[6]);
    llama_backend_init();
    for (int i = 7; i < argc; ++i) {
        if (fork() == 0) {
            probe(argv[i], context);
            _exit(1);
        }
        wait(NULL);
    }
}
