#include "opencl/runtime/memory/pool.h"

#include "core/util.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"

enum { MAX_POOLED_BUFFERS = 1024 };

/* In requests. One run of a large model makes a few thousand. */
enum { IDLE_LIMIT = 4096, EXPIRY_PERIOD = 256 };

void pool_init(buffer_pool *pool)
{
    *pool = (buffer_pool){.usage.size = sizeof pool->usage};
    pthread_mutex_init(&pool->lock, NULL);
}

void pool_destroy(buffer_pool *pool)
{
    pthread_mutex_destroy(&pool->lock);
}

static int64_t class_step(uint64_t bytes)
{
    return max_i64(floor_power_of_two((int64_t)bytes) / CLASSES_PER_DOUBLING, 256);
}

uint64_t pool_size_class(const clarion_queue *queue, uint64_t bytes)
{
    uint64_t rounded = (uint64_t)round_up((int64_t)bytes, class_step(bytes));
    /* With the pool off, keep the exact size, so that Oclgrind can check the true bounds. */
    return queue->runtime->pool_limit && rounded <= queue->device->info.max_buffer_bytes ? rounded
                                                                                         : bytes;
}

/* The caller of the static functions below holds the pool's lock. */

static class_history *history_of(buffer_pool *pool, uint64_t capacity)
{
    uint64_t doublings = 63 - (uint64_t)__builtin_clzll(capacity);
    uint64_t steps = capacity / (uint64_t)class_step(capacity) % CLASSES_PER_DOUBLING;
    return &pool->history[doublings * CLASSES_PER_DOUBLING + steps];
}

static void add(buffer_pool *pool, clarion_buffer *buffer)
{
    buffer->released_at = pool->usage.requests;
    buffer->older = pool->newest;
    buffer->newer = NULL;
    *(pool->newest ? &pool->newest->newer : &pool->oldest) = buffer;
    pool->newest = buffer;
    pool->count++;
    pool->usage.pooled_bytes += buffer->capacity;
}

static clarion_buffer *unlink_buffer(buffer_pool *pool, clarion_buffer *buffer)
{
    *(buffer == pool->oldest ? &pool->oldest : &buffer->older->newer) = buffer->newer;
    *(buffer == pool->newest ? &pool->newest : &buffer->newer->older) = buffer->older;
    pool->count--;
    pool->usage.pooled_bytes -= buffer->capacity;
    return buffer;
}

static void evict(buffer_pool *pool, clarion_buffer *buffer)
{
    buffer_free(unlink_buffer(pool, buffer));
}

static void shrink(buffer_pool *pool, uint64_t limit)
{
    while (pool->oldest && (pool->usage.pooled_bytes > limit || pool->count > MAX_POOLED_BUFFERS))
        evict(pool, pool->oldest);
}

/* Free idle buffers. A size that was wanted again after it expired is kept for longer. */
static void expire(buffer_pool *pool)
{
    uint64_t now = pool->usage.requests;
    for (clarion_buffer *b = pool->oldest, *next; b && now - b->released_at > IDLE_LIMIT;
         b = next) {
        next = b->newer;
        class_history *history = history_of(pool, b->capacity);
        if (now - b->released_at > 2 * history->period) {
            history->expired_since = b->released_at;
            evict(pool, b);
        }
    }
}

static void note_miss(buffer_pool *pool, uint64_t capacity)
{
    class_history *history = history_of(pool, capacity);
    if (history->expired_since)
        history->period = pool->usage.requests - history->expired_since;
    history->expired_since = 0;
}

static void count_live(buffer_pool *pool, uint64_t capacity)
{
    pool->usage.live_bytes += capacity;
    if (pool->usage.live_bytes > pool->usage.peak_bytes)
        pool->usage.peak_bytes = pool->usage.live_bytes;
    if (++pool->usage.requests % EXPIRY_PERIOD == 0)
        expire(pool);
}

static bool can_serve(uint64_t capacity, uint64_t wanted)
{
    return wanted <= capacity && 2 * (capacity - wanted) < wanted;
}

/*
 * Whether a buffer may serve a request of another size, or be evicted for one. One that was made
 * since the queue's last wait may not, so that a loop's second iteration finds exactly the sizes
 * that its first made. That rule is dropped while more memory is idle than in use.
 */
static bool may_change_size(const buffer_pool *pool, const clarion_buffer *b, uint64_t wanted)
{
    return b->made_after_waits != b->queue->runtime->wait_count ||
           pool->usage.pooled_bytes > pool->usage.live_bytes + wanted;
}

/* Among equal sizes, take the newest, which is the likeliest to be in a cache. */
static clarion_buffer *best_fit(const buffer_pool *pool, const clarion_queue *queue,
                                uint64_t wanted)
{
    clarion_buffer *best = NULL;
    for (clarion_buffer *b = pool->newest; b; b = b->older) {
        if (b->queue != queue || !can_serve(b->capacity, wanted))
            continue;
        if (b->capacity == wanted)
            return b;
        if ((!best || b->capacity < best->capacity) && may_change_size(pool, b, wanted))
            best = b;
    }
    return best;
}

static void evict_outgrown(buffer_pool *pool, const clarion_queue *queue, uint64_t wanted)
{
    clarion_buffer *b = pool->oldest;
    while (b && !(b->queue == queue && can_serve(wanted, b->capacity) &&
                  may_change_size(pool, b, wanted)))
        b = b->newer;
    if (b)
        evict(pool, b);
}

clarion_buffer *pool_take(clarion_queue *queue, uint64_t capacity)
{
    buffer_pool *pool = &queue->context->pool;
    pthread_mutex_lock(&pool->lock);
    clarion_buffer *buffer = best_fit(pool, queue, capacity);
    if (buffer) {
        count_live(pool, unlink_buffer(pool, buffer)->capacity);
    } else {
        note_miss(pool, capacity);
        evict_outgrown(pool, queue, capacity);
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

void pool_count_new(clarion_queue *queue, clarion_buffer *buffer)
{
    buffer_pool *pool = &queue->context->pool;
    buffer->made_after_waits = queue->runtime->wait_count;
    pthread_mutex_lock(&pool->lock);
    pool->usage.allocations++;
    count_live(pool, buffer->capacity);
    pthread_mutex_unlock(&pool->lock);
}

void pool_give_back(clarion_queue *queue, clarion_buffer *buffer, bool is_reusable)
{
    buffer_pool *pool = &queue->context->pool;
    bool is_kept = is_reusable && buffer->capacity <= queue->runtime->pool_limit;
    pthread_mutex_lock(&pool->lock);
    pool->usage.live_bytes -= buffer->capacity;
    if (is_kept) {
        add(pool, buffer);
        shrink(pool, queue->runtime->pool_limit);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!is_kept)
        buffer_free(buffer);
}

void pool_forget_queue(buffer_pool *pool, const clarion_queue *queue)
{
    pthread_mutex_lock(&pool->lock);
    for (clarion_buffer *buffer = pool->oldest, *next; buffer; buffer = next) {
        next = buffer->newer;
        if (buffer->queue == queue)
            evict(pool, buffer);
    }
    pthread_mutex_unlock(&pool->lock);
}

void memory_usage(clarion_context *context, clarion_memory_usage *usage)
{
    if (fork_has_happened())
        return;
    pthread_mutex_lock(&context->pool.lock);
    clarion_memory_usage known = context->pool.usage;
    pthread_mutex_unlock(&context->pool.lock);
    report_fill(usage, &known, sizeof known);
}

void memory_trim(clarion_context *context)
{
    if (fork_has_happened())
        return;
    pthread_mutex_lock(&context->pool.lock);
    shrink(&context->pool, 0);
    pthread_mutex_unlock(&context->pool.lock);
}
