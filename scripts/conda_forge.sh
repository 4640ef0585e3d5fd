# conda_forge NAME PACKAGE...: installs the packages in .tools/NAME, once, and adds them to the PATH.
conda_forge() {
    [ -d ".tools/$1" ] || micromamba create --yes --quiet --channel conda-forge --prefix "$PWD/.tools/$1" "${@:2}"
    PATH=$PATH:$PWD/.tools/$1/bin
}
