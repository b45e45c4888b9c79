# shellcheck shell=sh
# Prints what nvidia-smi answers alike for any device. smi_formats.txt is its output on an H200.
show() {
    echo "\$ nvidia-smi $*"
    nvidia-smi "$@"
    echo "status $?"
}
show --query-gpu=index,count,compute_mode,fan.speed --format=csv
show --query-gpu index,fan.speed --format noheader,csv
show --query-gpu=index
show --query-gpu=index --format=noheader --id=0,0
show --query-gpu=index --format=csv -i 0
show --query-gpu=index --format=csv -i 5
show --query-gpu=index --format=csv -i nonsense
show -i 5
show --query-gpu=name --format=json
show --query-gpu=bogus --format=csv
show --query-gpu=NAME --format=csv
show '--query-gpu=name, memory.total' --format=csv
show --query-gpu= --format=csv
show --format=csv
show --bogus
for format in csv csv,nounits; do
    nvidia-smi --query-gpu=memory.total,memory.free,compute_cap,timestamp --format=$format | sed 's/[0-9]\+/9/g'
done
nvidia-smi -L | sed 's/: .* (/: NAME (/; s/[0-9a-f]/x/g'
nvidia-smi --version | sed 's/[0-9]\+/9/g'
nvidia-smi | sed -n '2p;4,8p;12p'
# Each field's heading, by each of its names.
nvidia-smi --query-gpu="$(sed 's/ \[[^]]*]//' "$1" | tr -d ' ' | paste -sd,)" --format=csv | sed 's/, /\n/g; q' | uniq
