"""Cluster and map the subreddits, and measure how reliable their neighbours are.

Reads the vectors from tfidf, and blend's model from similarity. Writes the tables clusters,
cluster_selection, map, disagreement and reliability.

    spark-submit jobs/analysis.py --cluster-method hdbscan
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(__doc__, *STAGES["analysis"].method.settings, "analysis")
    run_job("analysis", parser.parse_args())
