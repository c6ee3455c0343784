FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -tags grpcnotrace -trimpath -ldflags="-s -w -X github.com/k3yard/k3yard/internal/version.release=$VERSION" -o /out/k3yard ./cmd/k3yard \
    && mkdir -m 700 /out/data /out/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/k3yard /k3yard
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
ENV K3YARD_LISTEN=0.0.0.0:8080 K3YARD_GATEWAY_LISTEN=0.0.0.0:8443 K3YARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080 8443
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s CMD ["/k3yard", "health"]
ENTRYPOINT ["/k3yard"]
CMD ["serve"]
