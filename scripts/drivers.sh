# shellcheck shell=bash disable=SC2034 # The sourcing scripts use the variables.
# The OpenCL drivers that need no GPU, and where each is installed. Source it after common.sh.

all_drivers=(pocl oclgrind rusticl zink pocl7 pocl-remote intel)

# What Debian 12 lacks goes here, outside the system.
drivers_folder=${TEST_DRIVERS_DIR:-${XDG_DATA_HOME:-${HOME:-}/.local/share}/clarion/drivers}

# A newer Mesa, with its shims and its C library, is unpacked here by scripts/unpack-debian.
mesa_folder=$drivers_folder/mesa

check_driver_names() {
    local name
    for name; do
        [[ $name =~ ^[a-z0-9-]+$ && " ${all_drivers[*]} " == *" $name "* ]] ||
            die "there is no driver '$name'; there are: ${all_drivers[*]}"
    done
}

first_line() {
    [[ -f $1 ]] && head -n 1 "$1"
}

# driver_library NAME: print the library for the ICD loader, or fail if it is not installed.
driver_library() {
    local oclgrind=/usr/lib/oclgrind/liboclgrind-rt-icd.so
    case $1 in
    pocl | rusticl) first_line "/etc/OpenCL/vendors/$1.icd" ;;
    zink) first_line "$mesa_folder/etc/OpenCL/vendors/rusticl.icd" ;;
    oclgrind) [[ -f $oclgrind ]] && echo "$oclgrind" ;;
    pocl7) first_line "$drivers_folder/pocl7/etc/OpenCL/vendors/pocl.icd" ;;
    pocl-remote) [[ -x $drivers_folder/pocl7/bin/pocld ]] && driver_library pocl7 ;;
    intel) first_line "$drivers_folder/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd" ;;
    esac
}
