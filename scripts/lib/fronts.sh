# shellcheck shell=bash
# Builds the fronts: the small libraries that bear NVIDIA's sonames and lead to ours.

BUNDLE=$ROOT/zluda_like/libraries/bundle

# build_front OUTPUT LIBRARY SONAME SYMBOLS REFUSAL, with a row of libraries.txt
build_front() {
    local versions=() preload=${1%/*}/libanywarp_preload.so
    [[ $4 != versioned ]] || versions=("-Wl,--default-symver")
    # Every process loads them, so they have as few segments as can be.
    # shellcheck disable=SC2016 # The dynamic loader expands it.
    {
        cat "$BUNDLE/front.s"
        printf 'soname: .asciz "%s"\nREFUSAL = %d\n' "$3" "$5"
        sed 's/^/function /' "$BUNDLE/names/$2.txt"
    } | cc -shared -nostdlib -s -x assembler - -x none "$preload" -o "$1" "${versions[@]}" \
        -Wl,-soname,"$3",-rpath,'$ORIGIN:$ORIGIN/..',-z,noseparate-code,-z,norelro,-z,nodelete
}

# build_fronts FOLDER, which is lib/anywarp
#
# Those to preload have names of their own, as a search for NVIDIA's name may find NVIDIA's file.
# The copies in libraries/ are for linking and searching. A wheel could not hold links.
build_fronts() {
    local library majors symbols refusal major soname front
    while read -r library majors symbols refusal _; do
        for major in ${majors//,/ }; do
            soname=lib$library.so.$major front=$1/anywarp_lib$library.so.$major
            if [[ ! -f $front || $(find "$BUNDLE" "${BASH_SOURCE[0]}" -newer "$front") ]]; then
                build_front "$front" "$library" "$soname" "$symbols" "$refusal"
            fi
            install -D --compare "$front" "$1/libraries/$soname"
        done
        install --compare "$1/libraries/lib$library.so.${majors%%,*}" "$1/libraries/lib$library.so"
    done < <(grep -v '^#' "$BUNDLE/libraries.txt")
}
