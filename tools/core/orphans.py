"""Keeping a program that runs outside the sandbox from outliving Helix."""

# The start of a shell script. A watcher ends its process group when our end of its input closes.
DIE_WITH_HELIX = "exec 3<&0; (trap '' INT; read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &"
