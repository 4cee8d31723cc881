"""A workload on any of the service's data sets: scikit-learn's random forest."""

import pickle

from sklearn.ensemble import RandomForestClassifier

from tsgd_sweep import DatasetName, Run, workload


@workload(metric="test_accuracy", goal="maximize", curves=False)
def forest(run: Run, dataset: DatasetName = "digits", trees: int = 30, depth: int | None = None):
    data = run.data(dataset)
    train, test = (x.reshape(x.shape[0], -1) for x in (data.x_train, data.x_test))
    fitted = RandomForestClassifier(trees, max_depth=depth, random_state=run.seed)
    fitted.fit(train, data.y_train)
    run.report(
        train_accuracy=fitted.score(train, data.y_train),
        test_accuracy=fitted.score(test, data.y_test),
    )
    run.keep_file(lambda path: path.write_bytes(pickle.dumps(fitted)), ".pkl")
