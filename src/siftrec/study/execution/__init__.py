"""Getting tasks done, on this machine or a cluster, and telling how long that takes."""
