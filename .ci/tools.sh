# The programs that the tests need. Sourced by .ci/run.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/roundhouse-ci
debian_packages=(chromium postgresql bubblewrap socat)

conda_install() {
  [ -x "$tools/$1/bin/$2" ] || micromamba create --yes --quiet --prefix "$tools/$1" --override-channels -c conda-forge "$3"
}

install_debian_packages() {
  dpkg --status "${debian_packages[@]}" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${debian_packages[@]}" >/dev/null
}

# Debian's packages take longest, so the rest is installed meanwhile.
install_tools() {
  install_debian_packages &
  local debian=$!
  conda_install node20 node 'nodejs>=20.19,<21'
  conda_install node24 node 'nodejs=24'
  conda_install llama llama-server 'llama.cpp=*=cpu*'
  PATH="$tools/node20/bin:$PATH"
  npm ci --engine-strict --ignore-scripts --no-audit
  wait $debian
  PATH="$PATH:$tools/llama/bin:$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -1)"
}

as_postgres() {
  (cd / && runuser -u postgres -- env PATH="$PATH" "$@")
}

# Nothing crashes this server, so it need not wait for the disk. The test that crashes one starts its own.
start_postgres() {
  postgres_folder=$1
  local port
  port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close(); })')
  install -d -o postgres "$postgres_folder"
  as_postgres initdb --auth=trust --encoding=UTF8 --no-sync --pgdata="$postgres_folder/data" >/dev/null
  as_postgres pg_ctl start --wait --silent --pgdata="$postgres_folder/data" --log="$postgres_folder/log" \
    -o "-h 127.0.0.1 -p $port -k $postgres_folder -c fsync=off"
  export ROUNDHOUSE_TEST_DATABASE_URL="postgres://postgres@127.0.0.1:$port/postgres"
}

stop_postgres() {
  [ -z "${postgres_folder:-}" ] || as_postgres pg_ctl stop --silent --mode=immediate --pgdata="$postgres_folder/data" || true
}
