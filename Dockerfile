FROM python:3.11-slim AS build
RUN python -m venv /opt/atlas
ENV PATH=/opt/atlas/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY requirements.txt .
# Left alone, pip takes a CUDA build of several gigabytes.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu "$(grep '^torch==' requirements.txt)+cpu" \
    && pip install --requirement requirements.txt
COPY . .
RUN pip install --no-deps .

FROM python:3.11-slim
RUN useradd --create-home --uid 1000 atlas && install -d -o atlas -g atlas /data
COPY --from=build /opt/atlas /opt/atlas
ENV PATH=/opt/atlas/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    ATLAS_HOME=/data \
    ATLAS_HOST=0.0.0.0 \
    HF_HOME=/data/downloads
USER atlas
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["atlas"]
CMD ["serve"]
