"""What kind of file system a database lies on."""

import os
from pathlib import Path

import psutil

_NETWORK = (
    "9p afpfs afs beegfs blobfuse blobfuse2 ceph ceph-fuse cifs daos dfuse gcsfuse glusterfs gpfs"
    " juicefs lustre mfs nfs nfs4 orangefs panfs pvfs2 quobyte rclone s3fs smb3 smbfs sshfs"
    " virtiofs webdav wekafs"
)


def on_network(path: Path) -> bool:
    """UPSOLVE_NETWORK_FS, as 1 or 0, overrules what the mounts say."""
    if told := os.environ.get("UPSOLVE_NETWORK_FS"):
        return told != "0"
    real, depth, kind = path.resolve(), -1, ""
    try:
        mounts = psutil.disk_partitions(all=True)
    except OSError:
        return False
    for mount in mounts:  # a later one covers an earlier one, as NFS does its automounter
        if len(mount.mountpoint) >= depth and real.is_relative_to(mount.mountpoint):
            depth, kind = len(mount.mountpoint), mount.fstype
    return kind.lower().removeprefix("fuse.") in _NETWORK.split()
