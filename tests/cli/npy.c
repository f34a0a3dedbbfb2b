/* The .npy reader on files that NumPy would not write. end-to-end.sh has those that it does. */
#include <stdlib.h>
#include <string.h>

#include "cli/npy/npy.h"
#include "harness/harness.h"

#define HEADER(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape ", }"

typedef struct file {
    unsigned char bytes[512];
    size_t size;
} file;

static file file_of(const char *header, const char *data, size_t data_size)
{
    file f = {{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (unsigned char)strlen(header), 0}, 10};
    f.size += (size_t)sprintf((char *)f.bytes + f.size, "%s", header);
    memcpy(f.bytes + f.size, data, data_size);
    f.size += data_size;
    return f;
}

static clarion_status read_bytes(file *f, host_array *array, clarion_message *error)
{
    FILE *stream = fmemopen(f->bytes, f->size, "rb");
    ck_assert_ptr_nonnull(stream);
    *array = (host_array){0};
    clarion_status status = npy_read(stream, array, error);
    fclose(stream);
    return status;
}

static void assert_refused(file f, const char *cause)
{
    host_array array;
    clarion_message error = {"accepted"};
    ck_assert_int_ne(read_bytes(&f, &array, &error), CLARION_OK);
    ck_assert_msg(strstr(error.text, cause), "wanted '%s', got: %s", cause, error.text);
    ck_assert_ptr_null(array.data);
}

/* Each describes the bytes 00 01 00 02 as the i16 values 1 and 2. */
static const char *const other_writers[] = {
    HEADER("'>i2'", "(2,)"),
    HEADER("'>i2'", "(2L,)"),
    HEADER("'>i2'", "( 2 )"),
    HEADER("u'>h'", "(2,)"),
    "{'shape':(2,),'fortran_order':True,'descr':'>i2'}",
    " {\"descr\" : \">i2\",\n\t\"fortran_order\" : False , \"shape\" : (2,)}   \n",
};

START_TEST(takes_what_other_writers_make)
{
    file f = file_of(other_writers[_i], "\0\1\0\2", 4);
    host_array array;
    clarion_message error;
    ck_assert_msg(read_bytes(&f, &array, &error) == CLARION_OK, "%s", error.text);
    ck_assert(array.dtype == CLARION_I16 && array.shape.rank == 1 && array.shape.sizes[0] == 2);
    ck_assert(array_get(&array, 0).integer == 1 && array_get(&array, 1).integer == 2);
    array_free(&array);
}
END_TEST

static const struct {
    const char *header;
    const char *cause;
} bad_headers[] = {
    {"", "expected '{'"},
    {"{}", "lacks 'descr'"},
    {"{'descr': '<f4', 'shape': ()}", "lacks 'fortran_order'"},
    {"{'descr': '<f4', 'fortran_order': False}", "lacks 'shape'"},
    {"{'descr': '<f4' 'shape': ()}", "expected ',' or '}'"},
    {"{'descr': '<f4', 'colour': 1}", "expected 'descr', 'fortran_order' or 'shape'"},
    {"{'fortran_order': 1}", "True or False"},
    {"{'descr': '<f4", "a type such as"},
    {HEADER("''", "()"), "a type such as"},
    {HEADER("'\033[2J'", "()"), "a type such as"},
    {HEADER("'<'", "()"), "is unknown"},
    {HEADER("'<i3'", "()"), "is unknown"},
    {HEADER("'<f3'", "()"), "is unknown"},
    {HEADER("'float33'", "()"), "is unknown"},
    {HEADER("'Object'", "()"), "is unknown"},
    {HEADER("'(2,)f4'", "()"), "subarray"},
    {HEADER("('<f4', (1, 2))", "()"), "subarray"},
    {HEADER("'<f16'", "()"), "save float64"},
    {HEADER("'<f4'", "()") "x", "nothing after"},
    {HEADER("'<f4'", "2"), "a tuple"},
    {HEADER("'<f4'", "(-1,)"), "a size of 0 or more"},
    {HEADER("'<f4'", "(,)"), "a size of 0 or more"},
    {HEADER("'<f4'", "(1.5,)"), "',' or ')'"},
    {HEADER("'<f4'", "(18446744073709551617,)"), "64 bits"},
    {HEADER("'<f4'", "(4294967296, 4294967296)"), "[4294967296, 4294967296]"},
    {HEADER("'<f4'", "(0, 4294967296, 4294967296)"), "[0, 4294967296, 4294967296]"},
    {HEADER("'<c16'", "(72057594037927936,)"), "truncated"},
};

START_TEST(names_the_fault_in_a_header)
{
    assert_refused(file_of(bad_headers[_i].header, "", 0), bad_headers[_i].cause);
}
END_TEST

START_TEST(names_an_unknown_version)
{
    file f = file_of(HEADER("'|u1'", "()"), "x", 1);
    f.bytes[6] = 4;
    assert_refused(f, "version is 4.0");
}
END_TEST

START_TEST(every_prefix_of_a_file_is_truncated)
{
    file f = file_of(HEADER("'<f4'", "(2,)"), "12345678", 8);
    while (--f.size > 0)
        assert_refused(f, "truncated");
}
END_TEST

START_TEST(a_bool_is_zero_or_one)
{
    file f = file_of(HEADER("'|b1'", "(3,)"), "\0\xff\2", 3);
    host_array array;
    clarion_message error;
    ck_assert_int_eq(read_bytes(&f, &array, &error), CLARION_OK);
    ck_assert_mem_eq(array.data, "\0\1\1", 3);
    array_free(&array);
}
END_TEST

START_TEST(no_changed_byte_yields_more_data_than_the_file_has)
{
    const file sound = file_of(HEADER("'<i2'", "(2, 3)"), "123456789012", 12);
    for (size_t at = 0; at < sound.size; at++) {
        for (int byte = 0; byte < 256; byte++) {
            file f = sound;
            f.bytes[at] = (unsigned char)byte;
            host_array array;
            clarion_message error = {""};
            bool is_read = read_bytes(&f, &array, &error) == CLARION_OK;
            if (is_read ? shape_count(&array.shape) > 12 : !error.text[0])
                ck_abort_msg("byte %zu set to %d", at, byte);
            array_free(&array);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("npy");
    TCase *reading = test_case_add(suite, "reading");
    ADD_TABLE_TEST(reading, takes_what_other_writers_make, other_writers);
    ADD_TABLE_TEST(reading, names_the_fault_in_a_header, bad_headers);
    tcase_add_test(reading, names_an_unknown_version);
    tcase_add_test(reading, every_prefix_of_a_file_is_truncated);
    tcase_add_test(reading, a_bool_is_zero_or_one);
    tcase_add_test(reading, no_changed_byte_yields_more_data_than_the_file_has);
    return suite;
}
