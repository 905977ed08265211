"""Runs one loop of each kind named on the command line. Prints what each should show, as JSON."""

import json
import os
import sys
import time

import numpy as np
import tensorflow as tf

BATCH = 8
X = np.random.RandomState(0).rand(96, 4).astype("float32")
Y = (X.sum(axis=1, keepdims=True) > 2).astype("float32")
BATCHES = len(X) // BATCH


def make_model(**options):
    model = tf.keras.Sequential(
        [tf.keras.layers.Dense(8, activation="relu", input_shape=(4,)), tf.keras.layers.Dense(1)]
    )
    model.compile("sgd", "mse", **options)
    return model


def batches():
    for start in range(0, len(X), BATCH):
        yield X[start : start + BATCH], Y[start : start + BATCH]


def dataset():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(BATCH)


def fit_arrays():
    validation = (X[:24], Y[:24])
    make_model().fit(X, Y, batch_size=BATCH, epochs=3, validation_data=validation, verbose=0)
    return {"train": 3 * BATCHES, "eval": 9}


def fit_generator():
    def endless():
        while True:
            yield from batches()

    make_model().fit(endless(), steps_per_epoch=BATCHES, epochs=2, verbose=0)
    return {"train": 2 * BATCHES}


def fit_finite_generator():
    make_model().fit(batches(), verbose=0)
    return {"train": BATCHES}


def fit_sequence():
    class Batches(tf.keras.utils.Sequence):
        def __len__(self):
            return BATCHES

        def __getitem__(self, index):
            return list(batches())[index]

    make_model().fit(Batches(), epochs=2, verbose=0)
    return {"train": 2 * BATCHES}


def fit_dataset():
    data = dataset().map(lambda x, y: (tf.sinh(x), y)).prefetch(2)
    make_model().fit(data, epochs=2, verbose=0)
    return {"train": 2 * BATCHES}


def evaluate_and_predict():
    model = make_model()
    model.evaluate(X, Y, batch_size=BATCH, verbose=0)
    model.predict(X[:40], batch_size=BATCH, verbose=0)
    return {"eval": BATCHES, "predict": 5}


def fit_eagerly():
    validation = (X[:24], Y[:24])
    model = make_model(run_eagerly=True)
    model.fit(X, Y, batch_size=BATCH, epochs=2, validation_data=validation, verbose=0)
    return {"train": 2 * BATCHES, "eval": 6}


def fit_several_at_once():
    make_model(steps_per_execution=4).fit(X, Y, batch_size=BATCH, verbose=0)
    return {"train": BATCHES // 4}


def differentiate(model, x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x) - y))
    return loss, tape.gradient(loss, model.trainable_variables)


def update(model, optimizer, x, y):
    loss, gradients = differentiate(model, x, y)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
    return loss


def function_loop():
    model, optimizer = make_model(), tf.keras.optimizers.SGD()
    learn = tf.function(lambda x, y: update(model, optimizer, x, y))

    @tf.function
    def check(x, y):
        return tf.reduce_mean(tf.square(model(x) - y))

    for _ in range(2):
        for x, y in dataset():
            learn(x, y)
        for x, y in dataset().take(3):
            check(x, y)
    return {"train": 2 * BATCHES, "eval": 6}


def loop_with_helpers():
    """Neither a name that begins like `validate` nor a node's name makes an evaluation."""
    model, optimizer = make_model(), tf.keras.optimizers.SGD()
    learn = tf.function(lambda x, y: update(model, optimizer, x, y))

    @tf.function
    def target_value(x):
        return tf.reduce_mean(tf.square(x))

    for x, y in batches():
        learn(x, y)
        target_value(x)
    return {"train": BATCHES}


def gradients_applied_eagerly():
    model, optimizer = make_model(), tf.keras.optimizers.SGD()
    find = tf.function(lambda x, y: differentiate(model, x, y)[1])
    for x, y in batches():
        optimizer.apply_gradients(zip(find(x, y), model.trainable_variables))
    return {"train": BATCHES}


def asynchronous_loop():
    tf.config.experimental.set_synchronous_execution(False)
    steps = tape_loop()
    (tf.ones(1) + 1).numpy()  # waits for the ops that are still queued
    return steps


def tape_loop():
    model, optimizer = make_model(), tf.keras.optimizers.SGD()
    for x, y in batches():
        update(model, optimizer, x, y)
    return {"train": BATCHES}


def eager_epochs():
    """The ops that follow a loop's failed fetch are no step."""
    model, optimizer = make_model(), tf.keras.optimizers.SGD()
    error = tf.keras.metrics.MeanAbsoluteError()
    for _ in range(2):
        for x, y in dataset():
            update(model, optimizer, x, y)
        for x, y in dataset().take(3):
            error.update_state(y, model(x))
        error.result()
    return {"train": 2 * BATCHES, "eval": 6}


def eager_cell():
    """The cell is built by the line that then repeats."""
    cell, state = tf.keras.layers.GRUCell(4), [tf.zeros((BATCH, 4))]
    for _ in range(30):
        _, state = cell(tf.constant(X[:BATCH]), state)
    return {"run": 30}


def eager_inference():
    """Making the layers repeats a few ops too, fewer times than the loop does."""
    layers = [tf.keras.layers.Dense(8, activation="relu") for _ in range(4)]
    model = tf.keras.Sequential([*layers, tf.keras.layers.Dense(2, activation="softmax")])
    model.build((None, 4))
    for _ in range(25):
        model(X).numpy()
    return {"run": 25}


def session_loop():
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        x, y = v1.placeholder("float32", (None, 4)), v1.placeholder("float32", (None, 1))
        loss = tf.reduce_mean(tf.square(tf.matmul(x, v1.get_variable("w", (4, 1))) - y))
        train = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            for step in range(100):
                session.run([train, loss] if step % 2 else train, {x: X, y: Y})
                if step % 10 == 9:
                    time.sleep(0.02)
                    session.run(loss, {x: X, y: Y})
    return {"train": 100, "eval": 10}


def accumulating_session():
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        x, weights = v1.placeholder("float32", (None, 4)), v1.get_variable("w", (4, 1))
        total = v1.get_variable("total", (4, 1), trainable=False)
        add = v1.assign_add(total, tf.gradients(tf.square(tf.matmul(x, weights)), weights)[0])
        apply = v1.train.GradientDescentOptimizer(1e-4).apply_gradients([(total, weights)])
        with v1.Session() as session:
            session.run(v1.global_variables_initializer())
            for step in range(BATCHES):
                session.run(add, {x: X})
                if step % 3 == 2:
                    session.run(apply)
    return {"train": BATCHES}


def standalone_keras():
    import keras

    def endless():
        while True:
            yield from batches()

    model = keras.Sequential([keras.layers.Dense(8, input_dim=4), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    checkpoint = keras.callbacks.ModelCheckpoint("weights.h5")
    model.fit_generator(
        endless(),
        BATCHES,
        epochs=2,
        validation_data=endless(),
        validation_steps=3,
        callbacks=[checkpoint],
        verbose=0,
    )
    return {"train": 2 * BATCHES, "eval": 6}


def estimator():
    def inputs():
        return dataset().map(lambda x, y: ({"x": x}, y)).repeat()

    columns = [tf.feature_column.numeric_column("x", 4)]
    model = tf.estimator.DNNRegressor([8], columns, model_dir="model")
    model.train(inputs, steps=120)
    model.evaluate(inputs, steps=5)
    return {"train": 120, "eval": 5}


def in_child(name):
    """Steps are found for a whole process, so each loop gets its own, without a second import."""
    child = os.fork()
    if not child:
        print(
            json.dumps({"loop": name, "pid": os.getpid(), "steps": globals()[name]()}), flush=True
        )
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, name


tf.keras.layers.Dense  # noqa: B018 (loads Keras once, before the forks)
for argument in sys.argv[1:]:
    in_child(argument)
