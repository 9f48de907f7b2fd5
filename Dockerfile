# docker build -t gitmem .
# docker run -i --rm -v memory:/memory gitmem           serves MCP over stdio
# docker run --rm -v memory:/memory gitmem log -n 10    runs any other command
FROM python:3.12-slim

# gitmem needs neither, but credential helpers and SSH remotes do.
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md /source/
COPY gitmem /source/gitmem
COPY hooks /source/hooks
RUN pip install --no-cache-dir /source && useradd --create-home gitmem && install -d -m 700 -o gitmem /memory

USER gitmem
ENV GITMEM_DIR=/memory
VOLUME /memory
ENTRYPOINT ["gitmem"]
CMD ["mcp"]
