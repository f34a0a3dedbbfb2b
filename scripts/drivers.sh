# shellcheck shell=bash disable=SC2034 # The sourcing scripts use the variables.
# The OpenCL drivers that need no GPU, and where each is installed. Source it after common.sh.

all_drivers=(pocl oclgrind rusticl zink pocl7 pocl-remote intel)

# GPUs that are not there: their drivers compile, and run nothing. A name that ends in a Debian
# release has that release's compiler, which does not change.
all_chips=(rdna3 renoir polaris adreno-740 mali-g610 gen9 xe-lp dg2 battlemage
    rdna3-trixie xe-lp-bookworm)

# What Debian 12 lacks goes here, outside the system.
drivers_folder=${TEST_DRIVERS_DIR:-${XDG_DATA_HOME:-${HOME:-}/.local/share}/clarion/drivers}

# unpacked_folder NAME: where scripts/unpack-debian puts its driver, with a C library of its own.
unpacked_folder() {
    case $1 in
    zink | rdna3 | renoir | polaris | adreno-740) echo "$drivers_folder/mesa" ;;
    rdna3-trixie) echo "$drivers_folder/mesa-trixie" ;;
    mali-g610) echo "$drivers_folder/mesa-arm64" ;;
    gen9 | xe-lp | dg2 | battlemage) echo "$drivers_folder/ocloc" ;;
    xe-lp-bookworm) echo "$drivers_folder/ocloc-bookworm" ;;
    esac
}

qemu_folder=$drivers_folder/qemu

check_driver_names() {
    local name
    for name; do
        [[ $name =~ ^[a-z0-9-]+$ && " ${all_drivers[*]} ${all_chips[*]} " == *" $name "* ]] ||
            die "there is no driver '$name'; there are: ${all_drivers[*]} ${all_chips[*]}"
    done
}

first_line() {
    [[ -f $1 ]] && head -n 1 "$1"
}

# driver_library NAME: print the library for the ICD loader, or for an Intel GPU its offline
# compiler. Fail if it is not installed.
driver_library() {
    local oclgrind=/usr/lib/oclgrind/liboclgrind-rt-icd.so folder
    folder=$(unpacked_folder "$1")
    case $1 in
    pocl | rusticl) first_line "/etc/OpenCL/vendors/$1.icd" ;;
    oclgrind) [[ -f $oclgrind ]] && echo "$oclgrind" ;;
    pocl7) first_line "$drivers_folder/pocl7/etc/OpenCL/vendors/pocl.icd" ;;
    pocl-remote) [[ -x $drivers_folder/pocl7/bin/pocld ]] && driver_library pocl7 ;;
    intel) first_line "$drivers_folder/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd" ;;
    # Intel's last release for Gen9 is 24.35.
    gen9) compgen -G "$folder/usr/bin/ocloc-24.35*" ;;
    xe-lp* | dg2 | battlemage) compgen -G "$folder/usr/bin/ocloc*" | sort -V | tail -n 1 ;;
    *) first_line "$folder/etc/OpenCL/vendors/rusticl.icd" ;;
    esac
}
