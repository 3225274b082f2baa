FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/mcpvigil ./cmd/mcpvigil \
    && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/mcpvigil /mcpvigil
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# Loopback inside a container is out of everyone's reach, so listen on all of its addresses.
ENV MCPVIGIL_DATA_DIR=/data \
    MCPVIGIL_LISTEN=:8470 \
    MCPVIGIL_ADMIN_LISTEN=:8471
VOLUME /data
EXPOSE 8470 8471
ENTRYPOINT ["/mcpvigil"]
CMD ["serve", "--config", "/etc/mcpvigil/mcpvigil.yaml"]
