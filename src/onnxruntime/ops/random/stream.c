#include "onnxruntime/ops/random/stream.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DRAWS_PER_OFFSET = 4 };

struct random_stream {
    uint64_t seed;
    atomic_uint_least64_t offset;
};

/* Streams that exist at one moment differ in their process or their address. */
static uint64_t fresh_seed(const random_stream *stream)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    uint64_t sources[] = {now.tv_sec, now.tv_nsec, getpid(), (uintptr_t)stream};
    digest mixed = {0};
    digest_add(&mixed, sources, sizeof sources);
    return mixed.words[0] ^ mixed.words[1] ^ mixed.words[2] ^ mixed.words[3];
}

/* Dropout's is an integer, and that of the others a float. */
static uint64_t given_seed(clarion_scalar number)
{
    uint64_t bits;
    if (number.kind != CLARION_SCALAR_FLOAT)
        return (uint64_t)number.integer;
    memcpy(&bits, &number.real, sizeof bits);
    return bits;
}

clarion_status random_stream_open(graph *g, node *n)
{
    const attribute *seed = node_attribute(n, "seed");
    n->stream = ARENA_NEW(&g->arena, random_stream, 1);
    if (!n->stream)
        return OUT_OF_MEMORY();
    n->stream->seed = seed ? given_seed(seed->number) : fresh_seed(n->stream);
    atomic_init(&n->stream->offset, 0);
    return CLARION_OK;
}

stream_part random_stream_take(random_stream *stream, int64_t count)
{
    uint64_t length = (uint64_t)divide_up(count, DRAWS_PER_OFFSET);
    return (stream_part){stream->seed, atomic_fetch_add(&stream->offset, length)};
}
