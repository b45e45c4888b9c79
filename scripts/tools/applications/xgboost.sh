# shellcheck shell=bash disable=SC2034
# bin/python.
debian=(python3-venv)
summary='XGBoost 3.2 from PyPI'

# Its one further need, NCCL, serves only several GPUs.
install_into() { from_pypi "$1" --no-deps 'xgboost==3.2.*' numpy scipy; }
