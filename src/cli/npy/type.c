#include "cli/npy/type.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
enum { NATIVE_ORDER = '>', FOREIGN_ORDER = '<' };
#else
enum { NATIVE_ORDER = '<', FOREIGN_ORDER = '>' };
#endif

/* NumPy's letter for a kind of type, and its bytes: "f4". */
typedef struct type_code {
    char kind;
    size_t size;
} type_code;

/* The first row with a dtype is the one that it is saved as. */
static const struct {
    type_code code;
    clarion_dtype dtype;
} dtypes[] = {
    {{'b', 1}, CLARION_BOOL}, {{'u', 1}, CLARION_U8},    {{'i', 1}, CLARION_I8},
    {{'i', 2}, CLARION_I16},  {{'i', 4}, CLARION_I32},   {{'i', 8}, CLARION_I64},
    {{'f', 2}, CLARION_F16},  {{'f', 4}, CLARION_F32},   {{'f', 8}, CLARION_F64},
    {{'c', 8}, CLARION_C64},  {{'c', 16}, CLARION_C128}, {{'u', 2}, CLARION_I32},
    {{'u', 4}, CLARION_I64},  {{'u', 8}, CLARION_I64},
};

/* The letters and names of NumPy 1 and 2. Those of C's types have this machine's sizes. */
static const struct {
    const char *names;
    type_code code;
} aliases[] = {
    {"? bool bool_ bool8", {'b', 1}},
    {"b int8 byte", {'i', 1}},
    {"B uint8 ubyte", {'u', 1}},
    {"h int16 short", {'i', 2}},
    {"H uint16 ushort", {'u', 2}},
    {"i int32 intc", {'i', 4}},
    {"I uint32 uintc", {'u', 4}},
    {"q int64 longlong", {'i', 8}},
    {"Q uint64 ulonglong", {'u', 8}},
    {"l long", {'i', sizeof(long)}},
    {"L ulong", {'u', sizeof(long)}},
    {"n p int int_ int0 intp", {'i', sizeof(size_t)}},
    {"N P uint uint0 uintp", {'u', sizeof(size_t)}},
    {"e float16 half", {'f', 2}},
    {"f float32 single", {'f', 4}},
    {"d float64 double float float_", {'f', 8}},
    {"g longdouble longfloat", {'f', sizeof(long double)}},
    {"float96 float128", {'f', 16}},
    {"F complex64 csingle singlecomplex", {'c', 8}},
    {"D complex128 cdouble cfloat complex complex_", {'c', 16}},
    {"G clongdouble clongfloat longcomplex", {'c', 2 * sizeof(long double)}},
    {"complex192 complex256", {'c', 32}},
    {"O object object_ object0", {'O', 0}},
    {"S U T a c bytes bytes_ bytes0 str str_ str0 string_ unicode unicode_", {'S', 0}},
    {"M m M8 m8 datetime64 timedelta64", {'M', 0}},
    {"V void void0", {'V', 0}},
};

static bool is_listed(const char *names, const char *name, size_t length)
{
    for (size_t each; (each = strcspn(names, " ")) > 0; names += each + (names[each] == ' '))
        if (each == length && strncmp(names, name, length) == 0)
            return true;
    return false;
}

/* The kind is 0 if the text is no type. */
static type_code find_code(const char *text)
{
    /* A date or a duration has its unit in brackets. */
    size_t length = strcspn(text, "[");
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (is_listed(aliases[i].names, text, length) &&
            (!text[length] || aliases[i].code.kind == 'M'))
            return aliases[i].code;
    if (!text[0])
        return (type_code){0};

    char *end;
    long size = strtol(text + 1, &end, 10);
    bool is_sized = end > text + 1 && !*end && size >= 0;
    return is_sized ? (type_code){text[0], (size_t)size} : (type_code){0};
}

/* What a file holds, if NumPy has its type and Clarion does not. Else NULL. */
static const char *describe_foreign(type_code code)
{
    size_t part_size = code.kind == 'c' ? code.size / 2 : code.size;
    switch (code.kind) {
    case 'O':
        return "Python objects (an object array); save a numeric array";
    case 'S':
    case 'U':
    case 'a':
        return "strings; save a numeric array";
    case 'M':
        return "dates or durations; save them as integers";
    case 'V':
        return "raw bytes, as when NumPy saves bfloat16; save float32 and use --dtype bf16";
    case 'f':
    case 'c':
        return part_size == 12 || part_size == 16 ? "long doubles; save float64 or complex128"
                                                  : NULL;
    default:
        return NULL;
    }
}

clarion_status npy_type_skip_subarray(const char **text, clarion_message *error)
{
    const char *at = *text + strspn(*text, " ");
    bool is_tuple = *at == '(';
    const char *separators = is_tuple ? " ," : " ";
    for (at += is_tuple; isdigit((unsigned char)*(at += strspn(at, separators)));) {
        char *end;
        if (strtol(at, &end, 10) != 1)
            return FAIL(error, CLARION_ERR_DTYPE,
                        "each of its elements is a subarray; save a plain array");
        at = end;
    }
    at += is_tuple && *at == ')';
    *text = at + strspn(at, " ");
    return CLARION_OK;
}

static void take_byte_order(const char **text, bool *swapped)
{
    if (**text && strchr("<>=|", **text))
        *swapped = *(*text)++ == FOREIGN_ORDER;
}

clarion_status npy_type_parse(const char *descr, npy_type *type, clarion_message *error)
{
    const char *text = descr;
    bool swapped = false;
    take_byte_order(&text, &swapped);
    if (*text == '(' || isdigit((unsigned char)*text)) {
        TRY(npy_type_skip_subarray(&text, error));
        take_byte_order(&text, &swapped);
    }

    /* Commas separate fields, but NumPy 1 takes a lone field as a plain type. */
    size_t length = strcspn(text, ",");
    if (text[length] && text[length + 1 + strspn(text + length + 1, " ")])
        return FAIL(error, CLARION_ERR_DTYPE,
                    "it holds a structured array; save each field as an array of its own");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    short_text name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, text);

    /* The package ml_dtypes teaches NumPy this name. */
    if (strcmp(name.text, "bfloat16") == 0) {
        *type = (npy_type){CLARION_BF16, dtype_size(CLARION_BF16), .swapped = swapped};
        return CLARION_OK;
    }
    type_code code = find_code(name.text);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (dtypes[i].code.kind == code.kind && dtypes[i].code.size == code.size) {
            *type = (npy_type){dtypes[i].dtype, (int64_t)code.size, code.kind == 'u', swapped};
            return CLARION_OK;
        }
    }
    const char *contents = describe_foreign(code);
    if (contents)
        return FAIL(error, CLARION_ERR_DTYPE, "its type is '%s': it holds %s", descr, contents);
    return FAIL(error, CLARION_ERR_DTYPE, "its type, '%s', is unknown", descr);
}

short_text npy_type_format(clarion_dtype dtype)
{
    size_t row = 0;
    while (row + 1 < COUNT_OF(dtypes) && dtypes[row].dtype != dtype)
        row++;
    type_code code = dtypes[row].code;
    short_text descr;
    snprintf(descr.text, sizeof descr.text, "%c%c%zu", code.size == 1 ? '|' : NATIVE_ORDER,
             code.kind, code.size);
    return descr;
}
