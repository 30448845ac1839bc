# shellcheck shell=bash
# The server that virgl talks to when it has no DRM node. See docs/reference/environment.md.

# Starts one on a socket of its own, which renders with the system's llvmpipe and ends with ./dev.
start_virgl_server() {
  local directory server
  if have_apt; then apt_install virgl-server libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri; fi
  have virgl_test_server || die "install virglrenderer's virgl_test_server, then run this again"

  # A socket's path must be short.
  directory=$(mktemp -d /tmp/trefoil-vtest.XXXXXX)
  export VTEST_SOCKET_NAME=$directory/socket
  LIBGL_ALWAYS_SOFTWARE=1 virgl_test_server --use-egl-surfaceless \
    --socket-path="$VTEST_SOCKET_NAME" &>"$CACHE/virgl-server.log" 9>&- &
  server=$!
  # shellcheck disable=SC2064 # the variables are local
  trap "kill $server 2>/dev/null || true; rm -r '$directory'" EXIT
  until [[ -S $VTEST_SOCKET_NAME ]]; do
    kill -0 "$server" 2>/dev/null || die "virgl_test_server ended; see $CACHE/virgl-server.log"
    sleep 0.1
  done
}
