/*
 * The cache folder, and whole files in it. What is there will be run as code, so a folder or a
 * file that another user owns or can write is not used, unless that user is root. Any number of
 * processes may share it.
 */
#ifndef OPENCL_CACHE_PRIVATE_FOLDER_H
#define OPENCL_CACHE_PRIVATE_FOLDER_H

#include "opencl/cache/cache_entry.h"

/* A file NAME is NAME.WRITER.tmp while it is being written. */
#define PARTIAL_SUFFIX ".tmp"

typedef struct private_folder {
    int descriptor;     /* Or -1. */
    bool is_faulty;     /* It is not used although it was wanted. */
    char disabled[256]; /* Why it is not used, or empty. */
    char path[4096];
} private_folder;

/*
 * Open the folder that the option cache_dir or the environment names. Unless `creates`, one that
 * does not exist is left closed without being disabled.
 */
void private_folder_open(private_folder *folder, const char *const *options, bool creates);
void private_folder_close(private_folder *folder);

/* For any file of the plugin's. A write past `ulimit -f` does not just fail: it ends the host. */
bool is_within_file_limit(uint64_t size);

/* The rest need an open folder. They return 0 or an errno, which is ENOENT for a missing file. */

/* On success `*contents` is to free. EPERM: it is no private, regular file. EFBIG: past `most`. */
int private_folder_read(const private_folder *folder, const char *name, size_t most,
                        void **contents, size_t *size);

/* Make the parts the file's contents. A reader finds the old file or the new one, never a mix. */
int private_folder_write(const private_folder *folder, const char *name, const bytes_view *parts,
                         size_t part_count);

int private_folder_remove(const private_folder *folder, const char *name);

#endif
