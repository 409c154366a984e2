"""Find each subreddit's nearest neighbours over the whole period, by every measure.

Reads the vectors from tfidf. Writes the matrices, and the tables subreddits, neighbors,
blend_signals, embeddings and density.

    spark-submit jobs/similarity.py --measures term,blend
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(__doc__, *STAGES["similarity"].method.settings)
    run_job("similarity", parser.parse_args())
