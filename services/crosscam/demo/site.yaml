cameras:
  west: {source: west.mp4, loop: true}
  east: {source: east.mp4, loop: true}
alerts:
  red top: {when: upper_color=red}
