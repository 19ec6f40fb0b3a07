"""The plain LightGBM pipeline. It runs in a peer's environment, which has no rarefit.

python serving_peer.py mlflow|joblib TRAINING_CSV OUTPUT
python serving_peer.py score MODEL ROWS_CSV OUTPUT
"""

import sys

import joblib
import pandas as pd


def fit(path):
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    table = pd.read_csv(path)
    y = table.pop("target")
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = list(table.select_dtypes(exclude="number"))
    encoder = make_column_transformer((one_hot, categories), remainder="passthrough")
    return make_pipeline(encoder, LGBMClassifier(n_jobs=1, verbose=-1)).fit(table, y)


def save_for_mlflow(training, output):
    import mlflow.sklearn

    # With no signature, MLflow checks nothing, which is its quickest.
    mlflow.sklearn.save_model(
        fit(training),
        output,
        pyfunc_predict_fn="predict_proba",
        serialization_format="cloudpickle",
        pip_requirements=[],
    )


def score(model, rows, output):
    pipeline = joblib.load(model)
    with open(output, "w") as file:
        for number, chunk in enumerate(pd.read_csv(rows, chunksize=200_000)):
            probability = pipeline.predict_proba(chunk)[:, 1]
            scores = {"prediction": (probability >= 0.5).astype(int), "probability": probability}
            pd.DataFrame(scores).to_csv(file, header=not number, index=False)


if __name__ == "__main__":
    commands = {
        "mlflow": save_for_mlflow,
        "joblib": lambda training, output: joblib.dump(fit(training), output),
        "score": score,
    }
    commands[sys.argv[1]](*sys.argv[2:])
