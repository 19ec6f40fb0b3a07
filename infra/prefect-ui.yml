# Prefect's own pages at http://127.0.0.1:4200, behind the same password as its API:
#   docker compose -f docker-compose.yml -f infra/prefect-ui.yml up --detach prefect
services:
  prefect:
    ports: ["127.0.0.1:4200:4200"]
    environment:
      PREFECT_SERVER_UI_ENABLED: "true"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
