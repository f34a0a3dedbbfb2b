/* The files of cl/, which build-aux/embed.awk turns into C. */
#ifndef OPENCL_JIT_EMBEDDED_H
#define OPENCL_JIT_EMBEDDED_H

typedef struct embedded_file {
    const char *path; /* Within cl/. */
    const char *text;
} embedded_file;

/* Ends with an entry that has no path. */
extern const embedded_file embedded_files[];

#endif
