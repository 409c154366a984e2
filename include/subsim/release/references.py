"""The papers that a release's methods paragraph cites."""

REFERENCES = {
    "Church and Hanks 1990": "Church, K. W., and Hanks, P. (1990). Word association norms, mutual "
    "information, and lexicography. Computational Linguistics 16(1).",
    "Gaffney and Matias 2018": "Gaffney, D., and Matias, J. N. (2018). Caveat emptor, "
    "computational social science: large-scale missing data in a widely-published Reddit corpus. "
    "PLOS ONE 13(7).",
    "Halko et al. 2011": "Halko, N., Martinsson, P. G., and Tropp, J. A. (2011). Finding structure "
    "with randomness: probabilistic algorithms for constructing approximate matrix decompositions. "
    "SIAM Review 53(2).",
    "Lui and Baldwin 2012": "Lui, M., and Baldwin, T. (2012). langid.py: an off-the-shelf language "
    "identification tool. Proceedings of the ACL 2012 System Demonstrations.",
    "Salton and Buckley 1988": "Salton, G., and Buckley, C. (1988). Term-weighting approaches in "
    "automatic text retrieval. Information Processing and Management 24(5).",
    "Zadeh and Carlsson 2013": "Zadeh, R. B., and Carlsson, G. (2013). Dimension independent "
    "matrix square using MapReduce. arXiv:1304.1467.",
}


def cited_in(text: str) -> list[str]:
    return [full for short, full in REFERENCES.items() if short in text]
