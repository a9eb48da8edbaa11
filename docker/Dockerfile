# One image for the API and the workers. PyTorch's Linux wheel brings CUDA, so it also serves a GPU.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/graphkb \
    && /opt/graphkb/bin/pip install --no-cache-dir --disable-pip-version-check -c /source/constraints.txt '/source[ray]'

FROM python:3.11-slim
COPY --from=build /opt/graphkb /opt/graphkb
RUN useradd --uid 10001 --create-home graphkb \
    && install -d -o graphkb -g graphkb -m 700 /var/lib/graphkb /var/cache/graphkb
ENV PATH=/opt/graphkb/bin:$PATH GRAPHKB_HOME=/var/lib/graphkb GRAPHKB_CACHE=/var/cache/graphkb \
    HF_HOME=/var/cache/graphkb/huggingface
USER graphkb
WORKDIR /home/graphkb
EXPOSE 8000
ENTRYPOINT ["graphkb"]
CMD ["--help"]
