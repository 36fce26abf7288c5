name: a30
productName: NVIDIA A30
brand: Nvidia
architecture: Ampere
computeCapability: "8.0"
memoryMiB: 24576 # The total that nvidia-smi shows.
source: NVIDIA's MIG User Guide, and nvidia-smi output published by users
unsourced: [productName, brand, memoryMiB]
migProfiles: # From nvidia-smi mig -lgip and -lgipp.
- name: 1g.6gb
  nvmlIndex: 0 # The argument of nvmlDeviceGetGpuInstanceProfileInfo.
  nvmlId: 14 # The ID that it returns.
  computeSlices: 1
  maxInstances: 4
  memoryMiB: 5952
  multiprocessors: 14
  engines: {copyEngines: 1, decoders: 1, encoders: 0, jpegEngines: 0, ofaEngines: 0}
  placements: {size: 1, starts: [0, 1, 2, 3]} # In memory slices, of which there are at most 16.
- name: 1g.6gb+me
  nvmlIndex: 7
  nvmlId: 21
  computeSlices: 1
  maxInstances: 1
  memoryMiB: 5952
  multiprocessors: 14
  engines: {copyEngines: 1, decoders: 1, encoders: 0, jpegEngines: 1, ofaEngines: 1}
  placements: {size: 1, starts: [0, 1, 2, 3]}
- name: 2g.12gb
  nvmlIndex: 1
  nvmlId: 5
  computeSlices: 2
  maxInstances: 2
  memoryMiB: 11968
  multiprocessors: 28
  engines: {copyEngines: 2, decoders: 2, encoders: 0, jpegEngines: 0, ofaEngines: 0}
  placements: {size: 2, starts: [0, 2]}
- name: 2g.12gb+me
  nvmlIndex: 8
  nvmlId: 6
  computeSlices: 2
  maxInstances: 1
  memoryMiB: 11968
  multiprocessors: 28
  engines: {copyEngines: 2, decoders: 2, encoders: 0, jpegEngines: 1, ofaEngines: 1}
  placements: {size: 2, starts: [0, 2]}
- name: 4g.24gb
  nvmlIndex: 3
  nvmlId: 0
  computeSlices: 4
  maxInstances: 1
  memoryMiB: 24000
  multiprocessors: 56
  engines: {copyEngines: 4, decoders: 4, encoders: 0, jpegEngines: 1, ofaEngines: 1}
  placements: {size: 4, starts: [0]}
