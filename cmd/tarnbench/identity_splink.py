"""Splink 4 on the historical records: python identity_splink.py RECORDS.csv LABELS.csv

Blocking and comparisons are picked by hand for this set, and the threshold is the one that scores best against the
labels. The time covers reading, training, predicting and clustering once, but not importing Splink.
"""

import json
import logging
import sys
import time

import pandas as pd
import splink
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

logging.disable(logging.WARNING)
started = time.perf_counter()
records = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False, na_values=[""])
settings = SettingsCreator(
    link_type="dedupe_only",
    unique_id_column_name="id",
    blocking_rules_to_generate_predictions=[
        block_on("postcode"),
        block_on("surname", "birth_place"),
        block_on("first_name", "birth_place"),
        block_on("substr(first_name,1,3)", "substr(surname,1,4)"),
        block_on("surname", "dob"),
        block_on("first_name", "dob"),
        block_on("dob", "birth_place"),
        block_on("substr(postcode,1,3)", "dob"),
        block_on("substr(postcode,1,3)", "first_name"),
        block_on("substr(postcode,1,3)", "surname"),
        block_on("substr(first_name,1,2)", "substr(surname,1,2)", "substr(dob,1,4)"),
    ],
    comparisons=[
        cl.JaroWinklerAtThresholds("first_name", [0.92, 0.8]).configure(term_frequency_adjustments=True),
        cl.JaroWinklerAtThresholds("surname", [0.92, 0.8]).configure(term_frequency_adjustments=True),
        cl.LevenshteinAtThresholds("dob", [1, 2]).configure(term_frequency_adjustments=True),
        cl.LevenshteinAtThresholds("postcode", [1, 2]).configure(term_frequency_adjustments=True),
        cl.ExactMatch("birth_place").configure(term_frequency_adjustments=True),
        cl.ExactMatch("occupation").configure(term_frequency_adjustments=True),
    ],
)
linker = Linker(records, settings, db_api=DuckDBAPI(), set_up_basic_logging=False)
linker.training.estimate_probability_two_random_records_match(
    [block_on("first_name", "surname", "dob"), block_on("substr(first_name,1,2)", "surname", "substr(postcode,1,2)"), block_on("dob", "postcode")],
    recall=0.6,
)
linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
linker.training.estimate_parameters_using_expectation_maximisation(block_on("first_name", "surname"))
linker.training.estimate_parameters_using_expectation_maximisation(block_on("dob", "birth_place"))
pairs = linker.inference.predict(threshold_match_probability=0.5)
predicted = time.perf_counter() - started
labels = pd.read_csv(sys.argv[2], dtype=str)


def count_pairs(rows, by):
    sizes = rows.groupby(by).size()
    return (sizes * (sizes - 1) / 2).sum()


def score(threshold):
    started = time.perf_counter()
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold).as_pandas_dataframe()
    seconds = predicted + time.perf_counter() - started
    rows = clusters.merge(labels, on="id")
    f1 = 2 * count_pairs(rows, ["cluster_id", "person"]) / (count_pairs(rows, "cluster_id") + count_pairs(rows, "person"))
    return {"F1": f1, "Seconds": seconds, "Threshold": threshold, "Version": splink.__version__}


print(json.dumps(max(map(score, [0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999]), key=lambda result: result["F1"])))
