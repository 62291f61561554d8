// A stand-in for NVIDIA's driver library, under the real cuda-bindings. It runs the real kernels on
// the CPU, and only when the stream is waited for. It proves their arithmetic and our order of
// calls, and nothing about a GPU.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#define __global__
#define __device__
using std::max;
using std::min;
struct Index { int x; };
static thread_local Index blockIdx, blockDim, threadIdx;
static void atomicAdd(int *value, int amount) { *value += amount; }

#include "preprocess.cu"

using Work = std::function<void()>;
using Graph = std::vector<Work>;
using Launcher = std::function<Work(void **)>;
struct Stream { Graph queued, *capture = nullptr; };
struct Event { Stream *stream; };
enum { SUCCESS = 0, INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500, CAPTURE_UNSUPPORTED = 900 };
static thread_local void *context;

static int submit(Stream *stream, Work work) {
    if (!context) return INVALID_CONTEXT;
    (stream->capture ? *stream->capture : stream->queued).push_back(work);
    return SUCCESS;
}

static int finish(Stream *stream) {
    if (stream->capture) return CAPTURE_UNSUPPORTED;
    for (Work &work : stream->queued) work();
    stream->queued.clear();
    return SUCCESS;
}

static int allocate(void **address, size_t bytes) {
    if (!context) return INVALID_CONTEXT;
    if (!bytes) return INVALID_VALUE;
    *address = memset(malloc(bytes), 0xAB, bytes);  // new memory is not zero
    return SUCCESS;
}

template <typename... Arguments> Launcher launcher(void (*kernel)(Arguments...)) {
    return [=](void **next) -> Work {
        std::tuple<Arguments...> values{*static_cast<Arguments *>(*next++)...};
        return [=] { std::apply(kernel, values); };
    };
}

#define NAMED(kernel) {#kernel, launcher(kernel)}
static std::map<std::string, Launcher> kernels = {
    NAMED(clear), NAMED(halve), NAMED(resize), NAMED(turn_and_convert), NAMED(count_levels), NAMED(gamma_variances),
    NAMED(best_gammas), NAMED(apply_gammas), NAMED(clahe_tables), NAMED(apply_clahe),
};

static int launch(Launcher *kernel, int blocks, int, int, int threads, int, int, int, Stream *stream, void **arguments, void **) {
    Work thread = (*kernel)(arguments);
    return submit(stream, [=] {
        blockDim.x = threads;
        for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
            for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) thread();
    });
}

static int copy(void *to, void *from, size_t bytes, Stream *stream) { return submit(stream, [=] { memcpy(to, from, bytes); }); }

#define CALL(name, parameters, ...) {#name, (void *)+[] parameters -> int { __VA_ARGS__; return SUCCESS; }}
static std::map<std::string, void *> functions = {
    CALL(cuInit, (), ),
    CALL(cuDeviceGet, (int *device), *device = 0),
    CALL(cuDeviceGetName, (char *name), strcpy(name, "Stand-in")),
    CALL(cuDeviceGetAttribute, (int *value, int attribute), *value = attribute == 76 ? 7 : 8),  // sm_87
    CALL(cuDevicePrimaryCtxRetain, (void **retained), *retained = &kernels),
    CALL(cuCtxSetCurrent, (void *current), context = current),
    CALL(cuModuleLoadData, (void **module, char *cubin), if (memcmp(cubin + 1, "ELF", 3)) return INVALID_VALUE; *module = &kernels),
    CALL(cuModuleGetFunction, (void **kernel, void *, char *name), if (!kernels.count(name)) return NOT_FOUND; *kernel = &kernels[name]),
    CALL(cuMemFree, (void *address), free(address)),
    CALL(cuMemFreeHost, (void *address), free(address)),
    CALL(cuStreamCreate, (Stream **stream), *stream = new Stream),
    CALL(cuStreamDestroy, (Stream *stream), delete stream),
    CALL(cuStreamBeginCapture, (Stream *stream), if (getenv("NO_CAPTURE")) return CAPTURE_UNSUPPORTED; stream->capture = new Graph),
    CALL(cuStreamEndCapture, (Stream *stream, Graph **graph), *graph = stream->capture; stream->capture = nullptr),
    CALL(cuGraphInstantiateWithFlags, (Graph **runnable, Graph *graph), *runnable = new Graph(*graph)),
    CALL(cuGraphLaunch, (Graph *graph, Stream *stream), return submit(stream, [=] { for (Work &work : *graph) work(); })),
    CALL(cuGraphDestroy, (Graph *graph), delete graph),
    CALL(cuGraphExecDestroy, (Graph *graph), delete graph),
    CALL(cuEventCreate, (Event **event), *event = new Event),
    CALL(cuEventRecord, (Event *event, Stream *stream), event->stream = stream),
    CALL(cuEventSynchronize, (Event *event), return finish(event->stream)),
    CALL(cuEventDestroy, (Event *event), delete event),
    {"cuMemAlloc", (void *)allocate},
    {"cuMemAllocHost", (void *)allocate},
    {"cuMemcpyHtoDAsync", (void *)copy},
    {"cuMemcpyDtoHAsync", (void *)copy},
    {"cuLaunchKernel", (void *)launch},
    {"cuStreamSynchronize", (void *)finish},
};

extern "C" int cuGetProcAddress_v2(const char *name, void **function, int, unsigned long long, void *) {
    *function = functions.count(name) ? functions[name] : nullptr;
    return SUCCESS;
}

extern "C" int submit_callback(Stream *stream, void (*callback)()) { return submit(stream, callback); }
