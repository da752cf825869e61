FROM docker.io/library/node:24-bookworm
# The container runs as you, with a home of its own, so the agent goes where anyone can read it.
RUN export HOME=/opt/agent && mkdir -p "$HOME" && {install} && chmod -R a+rX "$HOME"
ENV PATH=/opt/agent/.local/bin:$PATH
