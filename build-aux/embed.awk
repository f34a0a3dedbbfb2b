# Write the files of cl/ that are named as arguments as one C table, for src/opencl/jit/embedded.h.

BEGIN {
    print "/* Made by embed.awk. Edit the files in cl/ instead. */"
    print "#include \"opencl/jit/embedded.h\"\n"
    print "const embedded_file embedded_files[] = {"
}

FNR == 1 {
    if (NR > 1)
        print "},"
    path = FILENAME
    sub(/^cl\//, "", path)
    printf "{\"%s\",\n", path
}

{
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
}
