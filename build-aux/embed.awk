# Write the files of cl/ that are named as arguments as one C table, for src/opencl/jit/embedded.h.
# Fail if a kernel lacks the loop watch, since only llvmpipe would show that, by a wrong result.

# Whether this text, from a kernel's name on, has KERNEL_EXIT at every exit of its body.
function is_watched(kernel) {
    gsub(/KERNEL_EXIT *return *;/, "", kernel)
    if (!match(kernel, /KERNEL_EXIT *[}]/))
        return 0
    kernel = substr(kernel, 1, RSTART + RLENGTH - 1)
    return kernel ~ /^[^{]*LOOP_WATCH_PARAMETER *[)] *[{] *KERNEL_ENTRY/ &&
        kernel !~ /return *;/ && gsub(/[{]/, "&", kernel) == gsub(/[}]/, "&", kernel)
}

function check_kernels(    kernels, i) {
    for (i = split(text, kernels, /kernel +(void|__attribute__)/); i > 1; i--) {
        if (!is_watched(kernels[i])) {
            printf "cl/%s: error: a kernel needs LOOP_WATCH_PARAMETER after its parameters, " \
                "KERNEL_ENTRY at its start, and KERNEL_EXIT at its end and before each return\n",
                path | "cat >&2"
            status = 1
        }
    }
    text = ""
}

BEGIN {
    print "/* Made by embed.awk. Edit the files in cl/ instead. */"
    print "#include \"opencl/jit/embedded.h\"\n"
    print "const embedded_file embedded_files[] = {"
}

FNR == 1 {
    check_kernels()
    if (NR > 1)
        print "},"
    path = FILENAME
    sub(/^cl\//, "", path)
    printf "{\"%s\",\n", path
}

{
    text = text " " $0

    # A question mark is escaped so that two cannot start a trigraph.
    rest = $0
    line = ""
    while (match(rest, /[\\"?]/)) {
        line = line substr(rest, 1, RSTART - 1) "\\" substr(rest, RSTART, 1)
        rest = substr(rest, RSTART + 1)
    }
    printf "\"%s%s\\n\"\n", line, rest
}

END {
    print "},\n{0, 0}};"
    check_kernels()
    exit status
}
