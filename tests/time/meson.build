suites += {
  'time': files(
  ),
}
