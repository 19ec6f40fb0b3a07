-- Run once, on PostgreSQL's first start. Neither role can enter the other's database.
\getenv rarefit_password RAREFIT_DB_PASSWORD
\getenv prefect_password PREFECT_DB_PASSWORD

CREATE ROLE rarefit LOGIN PASSWORD :'rarefit_password';
CREATE DATABASE rarefit OWNER rarefit;

CREATE ROLE prefect LOGIN PASSWORD :'prefect_password';
CREATE DATABASE prefect OWNER prefect;

REVOKE CONNECT ON DATABASE rarefit, prefect FROM PUBLIC;
