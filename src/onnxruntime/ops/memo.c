#include "onnxruntime/ops/memo.h"

#include <string.h>

void memo_clear(memo *m)
{
    for (size_t i = 0; i < MEMO_ENTRIES; i++)
        clarion_tensor_release(m->entries[i].tensor);
    *m = (memo){0};
}

static bool is_same_key(const memo_key *a, const memo_key *b)
{
    bool is_same = strcmp(a->formula, b->formula) == 0;
    for (size_t k = 0; k < COUNT_OF(a->from); k++)
        is_same &= a->from[k] == b->from[k];
    for (size_t k = 0; k < COUNT_OF(a->numbers); k++)
        is_same &= a->numbers[k] == b->numbers[k];
    return is_same;
}

clarion_tensor *ctx_recall(op_context *ctx, const memo_key *key)
{
    for (size_t i = 0; i < MEMO_ENTRIES; i++) {
        const struct memo_entry *entry = &ctx->memo->entries[i];
        if (entry->device == ctx->device && is_same_key(&entry->key, key))
            return ctx_keep(ctx, clarion_tensor_retain(entry->tensor));
    }
    return NULL;
}

clarion_tensor *ctx_remember(op_context *ctx, const memo_key *key, clarion_tensor *tensor)
{
    if (!tensor)
        return NULL;
    memo *m = ctx->memo;
    clarion_tensor_release(m->entries[m->oldest].tensor);
    m->entries[m->oldest] = (struct memo_entry){*key, ctx->device, clarion_tensor_retain(tensor)};
    m->oldest = (m->oldest + 1) % MEMO_ENTRIES;
    return tensor;
}
