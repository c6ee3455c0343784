# k3yard with a certificate from Let's Encrypt. K3YARD_HOST is a name that leads to this machine.
name: k3yard

services:
  k3yard:
    build: ../..
    restart: unless-stopped
    stop_grace_period: 15s
    environment:
      K3YARD_PUBLIC_URL: https://${K3YARD_HOST:?name the dashboard, such as k3yard.example.com}
      K3YARD_ACME: "true"
      K3YARD_ACME_EMAIL: ${K3YARD_ACME_EMAIL:-}
      K3YARD_HTTP_LISTEN: 0.0.0.0:8000
      K3YARD_LOG_FORMAT: json
    ports:
      - "80:8000"
      - "443:8080"
      - "8443:8443"
    volumes:
      - data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
