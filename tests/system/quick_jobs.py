"""Settings for tests that start many short MPI jobs, whose time goes into starting and ending."""

from faults import PROMPT_END

# Neither MPI then searches for networks.
QUICK = {**PROMPT_END, "OMPI_MCA_btl": "self,vader", "UCX_TLS": "self,sm"}
